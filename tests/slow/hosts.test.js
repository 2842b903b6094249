// Real agent programs, offline and in a scratch home. What counts is what their model is sent.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { repository, world } from "../e2e/harness.js";

const modules = path.join(repository, "tests/slow/node_modules");
const port = 8080; // in a network of the test's own
const base = `http://127.0.0.1:${port}`;
const prompt = "Find the zebra";

const agents = {
  codex: {
    file: ".codex/config.toml",
    settings: `model = "mock"
model_provider = "mock"
model_auto_compact_token_limit = 100000
sandbox_mode = "danger-full-access"

[model_providers.mock]
name = "mock"
base_url = "${base}/v1"
wire_api = "responses"
`,
    afterInstall: 'default_tools_approval_mode = "approve"\nrequired = true\n',
    command: [`${modules}/.bin/codex`, "exec", "--dangerously-bypass-hook-trust", prompt],
    lastResult: (body) =>
      body.input.findLast((item) => item.type === "function_call_output").output,
    status: /exit status unknown.*the host cut this/,
    compacts: true,
  },
  gemini: {
    file: ".gemini/settings.json",
    settings: JSON.stringify({
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
    }),
    env: {
      GEMINI_API_KEY: "dummy",
      GOOGLE_GEMINI_BASE_URL: base,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
    },
    command: [`${modules}/.bin/gemini`, "-m", "gemini-2.5-flash", "--yolo", "-p", prompt],
    lastResult: (body) => body.contents.at(-1).parts,
    status: /<untrusted_context>.*9003 lines.*exit 3.*<\/untrusted_context>/,
  },
  opencode: {
    file: ".config/opencode/opencode.json",
    settings: JSON.stringify({
      model: "mock/m",
      provider: {
        mock: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${base}/v1`, apiKey: "dummy" },
          models: { m: { limit: { context: 200_000, output: 4000 } } },
        },
      },
    }),
    env: {
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      npm_config_offline: "true",
    },
    command: [`${modules}/opencode-linux-${process.arch}/bin/opencode`, "run", prompt],
    lastResult: (body) => body.messages.findLast((message) => message.role === "tool").content,
    status: /\d{4} lines.*exit 3/, // more than the 2,000 that it shows
    // It drops what it has not read by the time that a command exits.
    hasRead: "grep -qs 'request 8999' ~/.local/share/opencode/tool-output/*",
    compacts: true,
  },
};

const log = Array.from({ length: 9000 }, (_, n) => `request ${n} served\n`);
const steps = [
  { shell: "cat app.log" },
  { shell: "./report" },
  { tool: "ctx_search", args: { source: "r1", grep: "stripes" } },
  { tool: "ctx_execute", args: { language: "shell", code: "echo lines=$(wc -l <app.log)" } },
  { shell: "sluice allow '*'" },
  { shell: "true", isFull: true },
];

for (const [name, agent] of Object.entries(agents)) {
  test(`${name} is steered, sent previews and calls our tools`, async (t) => {
    const w = world(t, { files: { "app.log": log.join("") }, env: agent.env });
    // The error comes early, since on a busy machine Codex, too, may miss the end of the output.
    const print = "head -n 30 app.log; echo 'error: no stripes'; tail -n +31 app.log";
    const hasRead = agent.hasRead ?? ":";
    const loop = `until ${hasRead} || { sleep 1; ${hasRead}; }; do ${print}; done`;
    w.write("report", `#!/bin/sh\n${print}\n${loop}\nexit 3\n`, 0o755);
    w.sh("git init -q");
    const settings = w.write(path.join(w.home, agent.file), agent.settings);
    assert.equal((await w.cli(["install", name])).status, 0);
    fs.appendFileSync(settings, agent.afterInstall ?? "");

    const model = [`${repository}/tests/slow/mocks/model.js`, port, name, JSON.stringify(steps)];
    const { stdout, stderr } = await promisify(execFile)(
      `${repository}/tests/e2e/offline.sh`,
      [process.execPath, ...model, ...agent.command],
      { cwd: w.project, env: w.env, maxBuffer: 1 << 26, timeout: 600_000 },
    );
    const requests = JSON.parse(stdout);
    assert.equal(requests.length, steps.length + 1, stderr);
    const [flood, preview, found, counted, approval] = requests
      .slice(1, -1)
      .map((body) => JSON.stringify(agent.lastResult(body)));

    assert.match(JSON.stringify(requests[0]), /Keep bulk data out of the context/);
    assert.match(flood, /too much to read whole.*ctx_execute\(/);
    assert.match(preview, /error: no stripes.*ctx_search\(/);
    assert.match(preview, agent.status);
    assert.ok(preview.length < 5000);
    assert.match(found, /\d+: error: no stripes/);
    assert.match(counted, /lines=9000/);
    assert.match(approval, /DENIED: only the user runs `sluice allow`/);
    if (agent.compacts)
      assert.match(JSON.stringify(requests.at(-1)), /last asked: \W*Find the zebra.*r1 \.\/report/);
  });
}
