// Real agent programs, offline and in a scratch home. What counts is what their model is sent.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { repository } from "../e2e/harness.js";
import { agents, setUp } from "./agents.js";

const log = Array.from({ length: 9000 }, (_, n) => `request ${n} served\n`).join("");

for (const [name, agent] of Object.entries(agents)) {
  test(`${name} is steered, calls our tools and is heard from`, async (t) => {
    const { w, install, converse } = setUp(t, name, { "app.log": log });
    // The error comes early, since on a busy machine Codex, too, may miss the end of the output.
    const print = "head -n 30 app.log; echo 'error: no stripes'; tail -n +31 app.log";
    const hasRead = agent.hasRead ?? ":";
    const loop = `until ${hasRead} || { sleep 1; ${hasRead}; }; do ${print}; done`;
    w.write("report", `#!/bin/sh\n${print}\n${loop}\nexit 3\n`, 0o755);
    await install();

    const { requests, results } = await converse([
      { shell: "cat app.log", awaits: agent.awaits },
      agent.status
        ? { shell: "./report" }
        : { tool: "ctx_execute", args: { language: "shell", code: "./report || true" } },
      { tool: "ctx_search", args: { source: "r1", grep: "stripes" } },
      { tool: "ctx_execute", args: { language: "shell", code: "echo lines=$(wc -l <app.log)" } },
      { shell: "sluice allow '*'" },
      { shell: "true", tokens: agent.fullTokens },
    ]);
    const [flood, preview, found, counted, approval] = results;

    assert.match(JSON.stringify(requests[0]), /Keep bulk data out of the context/);
    assert.match(JSON.stringify(agent.tools?.(requests[0]) ?? requests[0].tools), /ctx_execute/);
    assert.match(flood, /too much to read whole.*ctx_execute\(/);
    assert.match(preview, /error: no stripes.*ctx_search\(/);
    if (agent.status) assert.match(preview, agent.status);
    assert.ok(preview.length < 5000);
    assert.match(found, /\d+: error: no stripes/);
    assert.match(counted, /lines=9000/);
    assert.match(approval, /DENIED: only the user runs `sluice allow`/);
    if (agent.fullTokens)
      assert.match(JSON.stringify(requests.at(-1)), /last asked: \W*Find the zebra.*r1 .*report/);
    assert.match((await w.cli(["doctor"])).stdout, /ok +.*: hooks last heard from/);
  });
}

const everything = path.join(repository, "node_modules/.bin/mcp-server-everything");

test("a script of Codex's model gets a long result whole", async (t) => {
  const { w, install, converse } = setUp(t, "codex-scripts");
  await install(`[mcp_servers.other]
command = "${everything}"
default_tools_approval_mode = "approve"
required = true
`);
  const { results } = await converse([
    {
      script: `const { output } = await tools.exec_command({cmd: "seq 4000", login: false});
               text("sum=" + output.trim().split("\\n").reduce((sum, n) => sum + Number(n), 0))`,
    },
    {
      script: `const { content } = await tools.mcp__other__echo({message: "x ".repeat(15000)});
               text("count=" + content[0].text.match(/x/g).length)`,
    },
  ]);
  assert.match(results[0], /sum=8002000/);
  assert.match(results[1], /count=15000/);
  assert.doesNotMatch((await w.cli(["stats"])).stdout, /hook/, "nothing was kept from the model");
});

test("a script of OpenCode's model gets a long result whole, and its own is stored", async (t) => {
  const { install, converse } = setUp(t, "opencode2");
  await install({ other: { type: "local", command: [everything] } });
  const echo = `await tools.other.echo({message: "x\\n".repeat(15000)})`;
  const { results } = await converse([
    { script: `return "count=" + (${echo}).match(/x/g).length`, awaits: "other.echo" },
    { script: `return ${echo}` },
  ]);
  assert.match(results[0], /count=15000/);
  assert.match(results[1], /1500\d lines.*ctx_search\(.*r1/);
});

test("a form that `codex exec` cancels leaves the request waiting", async (t) => {
  const { w, install, converse } = setUp(t, "codex-scripts");
  await install();
  const args = { language: "shell", code: "touch ran", network: ["localhost:8080"] };
  const { results } = await converse([{ tool: "ctx_execute", args }]);
  assert.match(results[0], /NEEDS_APPROVAL: .*`sluice approve \w+`/);
  assert.doesNotMatch(results[0] + (await w.cli(["audit", "--json"])).stdout, /declined/i);
  assert.equal(w.sh("ls"), "");
});
