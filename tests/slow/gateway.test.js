import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import { test } from "node:test";
import { promisify } from "node:util";
import { eventually, repository, unless, world } from "../e2e/harness.js";

const NGINX = "/usr/sbin/nginx";

test(
  "the nginx example keeps each caller on one replica",
  unless(fs.existsSync(NGINX), "nginx"),
  async (t) => {
    const callers = Array.from({ length: 32 }, (_, i) => `caller${i}`);
    const tokens = Object.fromEntries(callers.map((name) => [name, `decoy-token-of-${name}`]));
    const w = world(t, { config: { gateway: { tokens, hosts: ["sluice.example.com"] } } });
    const replicas = await Promise.all(
      [0, 1].map((i) => w.gateway({ env: { XDG_DATA_HOME: `${w.root}/replica${i}` } })),
    );
    w.sh(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \\
    -out certificate.pem -subj /CN=sluice.example.com 2>&1`);

    const socketPath = `${w.root}/nginx.sock`;
    const example = fs
      .readFileSync(`${repository}examples/gateway/nginx.conf`, "utf8")
      .replace(/127.0.0.1:410(\d)/g, (_, n) => new URL(replicas[n - 1].url).host)
      .replace("listen 443", `listen unix:${socketPath}`)
      .replaceAll("/etc/sluice", w.project);
    const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
      (kind) => `${kind}_temp_path temp;`,
    );
    w.write(
      "nginx.conf",
      `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${folders.join(" ")} ${example} }`,
    );
    const nginx = spawn(NGINX, ["-p", w.project, "-c", "nginx.conf", "-e", "error.log"]);
    w.cleanup(() => nginx.kill() && once(nginx, "close"));
    await eventually(() => fs.existsSync(socketPath));

    async function query(caller, code) {
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
      };
      const headers = {
        Authorization: `Bearer ${tokens[caller]}`,
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": "ctx_query",
      };
      const options = {
        method: "POST",
        socketPath,
        headers,
        ca: w.read("certificate.pem"),
        agent: false,
      };
      const request = https.request("https://sluice.example.com/mcp", options);
      const params = { name: "ctx_query", arguments: { code }, _meta };
      request.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }));
      const [response] = await once(request, "response");
      return JSON.parse((await response.toArray()).join("")).result.content[0].text.trim();
    }
    const loadAll = () =>
      Promise.all(callers.map((name) => query(name, "await ctx.load('me') ?? 'lost'")));

    for (const name of callers) await query(name, `await ctx.save('me', '${name}')`);
    assert.deepEqual(await loadAll(), callers);

    replicas[0].child.kill();
    await replicas[0].closed;
    const after = await loadAll();
    const lost = after.filter((value) => value === "lost").length;
    assert.ok(
      lost > 0 && lost < callers.length,
      "only the stopped replica's callers lose their state",
    );
    assert.ok(after.every((value, i) => value === "lost" || value === callers[i]));
  },
);

// The scenarios that apply to a server with only its own tools. The others call fixtures such as
// test_simple_text, or need resources, prompts or tasks.
const scenarios = {
  "2025-11-25": ["server-initialize", "ping", "server-session-lifecycle"],
  "2026-07-28": [
    "server-stateless",
    "caching",
    "http-header-validation",
    "input-required-result-unsupported-methods",
  ],
};
const inBothEras = ["tools-list", "dns-rebinding-protection", "server-sse-multiple-streams"];

for (const [version, own] of Object.entries(scenarios)) {
  const hasNode22 = unless(parseInt(process.versions.node) >= 22, "Node 22");
  test(`conforms as a server to ${version}`, hasNode22, async (t) => {
    const w = world(t);
    const { url } = await w.gateway();
    for (const scenario of [...inBothEras, ...own]) {
      const { stdout } = await promisify(execFile)(
        `${repository}tests/slow/node_modules/.bin/conformance`,
        [
          "server",
          "--url",
          url,
          "--scenario",
          scenario,
          "--spec-version",
          version,
          "--expected-failures",
          `${repository}tests/slow/conformance-server.yml`,
        ],
        { cwd: w.project, env: w.env },
      ).catch((error) => assert.fail(`${scenario}: ${error.stdout}${error.stderr}`));
      assert.match(stdout, /Passed: [1-9]/, `${scenario} checked nothing`);
    }
  });
}
