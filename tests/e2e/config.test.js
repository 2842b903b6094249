import assert from "node:assert/strict";
import { test } from "node:test";
import { world } from "./harness.js";

const isPreviewed = async (server) => (await server.sh("seq 500")).text.includes("ctx_search(");

test("is read as people save it, and again when it changes", async (t) => {
  const w = world(t);
  const server = await w.connect();
  assert.ok(!(await isPreviewed(server)));
  w.configure('\uFEFF// mine\r\n{ "limits" : { "replyBytes": 1e3, /* small */ }, }\r\n');
  assert.ok(await isPreviewed(server));
  w.configure("// nothing yet\n");
  assert.ok(!(await isPreviewed(server)));
});

test("a stray space does not undo a rule", async (t) => {
  const w = world(t, { files: { ".env": "decoy" } });
  const read = async () => (await w.cli(["query", 'await ctx.read(".env")'])).stdout;
  assert.match(await read(), /decoy/);
  w.configure({ sandbox: { mode: " Jail ", hide: [".env "] } });
  assert.match(await read(), /DENIED/);
});

test("flags win over the file, which --config chooses", async (t) => {
  const w = world(t, { files: { "small.json": '{"limits": {"replyBytes": 1000}}' } });
  const args = ["--config", "small.json"];
  assert.ok(await isPreviewed(await w.connect({ args })));
  assert.ok(!(await isPreviewed(await w.connect({ args: [...args, "--reply-bytes", "8000"] }))));
  assert.match(
    (await w.cli(["exec", "--config", "no.json", "sh", ""])).stdout,
    /BAD_CONFIG.*no.json/,
  );
  assert.match(
    (await w.cli(["serve", "--sandbox", "none"])).stderr,
    /one of "jail", "draft", "host"/,
  );
});

test("a project's file that cannot be read is not passed over in silence", async (t) => {
  const w = world(t, { files: { ".sluice.json/a folder": "" } });
  assert.match((await w.cli(["exec", "sh", "true"])).stdout, /\.sluice\.json is ignored/);
});

test("a mistake is named, runs nothing, and can be mended without a restart", async (t) => {
  const w = world(t, { config: "{" });
  const { sh, client } = await w.connect();
  assert.ok((await client.listTools()).tools.length > 0);
  for (const [config, expected] of [
    ['{\n"limits": {}\n"policy": {}}', /line 3, column 1/],
    ['{"limts": {}}', /unknown key limts; did you mean "limits"\?/],
    ['{"limits": {"memorymb": 9}}', /limits.memorymb; did you mean "memoryMb"\?/],
    ['{"limits": {"keepDays": -1}}', /limits.keepDays must be a whole number from 1 to/],
    ['{"limits": {"keepDays": "7"}}', /without quotes/],
    ['{"sandbox": {"hide": ".env"}}', /sandbox.hide must be a list, not a string/],
    ['{"policy": {}, "policy": {}}', /policy is given twice/],
    ['{"mcpServers": {"a": {}}}', /mcpServers.a needs either "command" or "url"/],
    [
      '{"mcpServers": {"a": {"command": "a"}}, "apis": {"a": {"spec": "a"}}}',
      /apis.a has the name of another/,
    ],
    ["[]", /the file must be an object, not a list/],
  ]) {
    w.configure(config);
    const { text, isError } = await sh("echo ran");
    assert.ok(isError && text.startsWith(`BAD_CONFIG: ${w.configFile}: `), text);
    assert.match(text, expected);
  }
  w.configure({});
  assert.equal((await sh("echo ran")).text, "ran\n");
});
