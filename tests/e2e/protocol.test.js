import assert from "node:assert/strict";
import fs from "node:fs";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { eventually, inEra, processesWith, sluice, world } from "./harness.js";

const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};
const echo = { name: "ctx_execute", arguments: { language: "sh", code: "echo hi" } };
const assertCarriesOn = async (server) =>
  assert.equal((await server.ask("tools/call", echo)).result.content[0].text, "hi\n");

for (const era of ["legacy", "modern"]) {
  test(
    `${era}: lists tools in the safe subset of JSON Schema, with the working rule`,
    inEra(era),
    async (t) => {
      const { client, sh } = await world(t).connect({ era });
      if (era === "modern") assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
      assert.match(client.getInstructions(), /program the analysis, print only the answer/);

      const { tools } = await client.listTools();
      const readOnly = tools.filter((tool) => tool.annotations?.readOnlyHint).map((t) => t.name);
      assert.ok(readOnly.includes("ctx_search") && !readOnly.includes("ctx_execute"));
      assert.ok(!tools.some((tool) => tool.name === "ctx_call"), "there is no upstream");
      for (const { description, inputSchema } of tools) {
        assert.ok(description);
        for (const property of Object.values(inputSchema.properties)) {
          assert.equal(typeof property.type, "string");
          assert.equal(property.type === "array", "items" in property);
        }
      }
      const result = await sh("echo hi");
      assert.deepEqual(result.content, [{ type: "text", text: "hi\n" }]);
      assert.equal(result.structuredContent, undefined);
    },
  );

  test(`${era}: calls run at the same time`, inEra(era), async (t) => {
    const { sh } = await world(t).connect({ era });
    const meet = (mine, other) => sh(`touch ${mine}; until [ -e ${other} ]; do sleep 0.01; done`);
    const results = await Promise.all([meet("a", "b"), meet("b", "a")]);
    assert.ok(results.every((result) => !result.isError));
  });

  test(`${era}: a long run reports progress, and cancelling it kills it`, inEra(era), async (t) => {
    const { call, sh } = await world(t).connect({ era });
    const marker = `600.${process.pid}${era.length}${era.charCodeAt(0)}`;
    const controller = new AbortController();
    const reports = [];
    const running = call(
      "ctx_execute",
      { language: "sh", code: `exec sleep ${marker}` },
      { signal: controller.signal, onprogress: (report) => reports.push(report) },
    );
    await eventually(() => reports.length > 0 && processesWith(marker).length > 0);
    controller.abort();
    await assert.rejects(running);
    await eventually(() => processesWith(marker).length === 0);
    assert.equal((await sh("echo next")).text, "next\n");
  });
}

test("agrees to each legacy revision, and offers the newest for any other", async (t) => {
  const w = world(t);
  for (const [asked, given = asked] of [
    ["2024-11-05"],
    ["2025-03-26"],
    ["2025-06-18"],
    ["2025-11-25"],
    ["2026-07-28", "2025-11-25"],
  ]) {
    const { result } = await w.raw().ask("initialize", { protocolVersion: asked });
    assert.equal(result.protocolVersion, given);
  }
});

test("a probe does not fix the era, and each era refuses the other's methods", async (t) => {
  const server = world(t).raw();
  const { result } = await server.ask("server/discover", { _meta: MODERN });
  assert.deepEqual(result.supportedVersions, ["2026-07-28"]);
  assert.equal((await server.ask("ping", { _meta: MODERN })).error.code, -32601);
  assert.equal((await server.ask("resources/list")).error.code, -32601);
  assert.ok((await server.ask("initialize", { protocolVersion: "2025-06-18" })).result);

  const version = "io.modelcontextprotocol/protocolVersion";
  const { error } = await server.ask("tools/list", { _meta: { ...MODERN, [version]: "2099" } });
  assert.deepEqual([error.code, error.data.supported], [-32022, ["2026-07-28"]]);
  const lacking = await server.ask("tools/list", { _meta: { [version]: "2026-07-28" } });
  assert.equal(lacking.error.code, -32602);
});

test("answers a batch together, and ids of every kind as they came", async (t) => {
  const server = world(t).raw();
  const ping = (id) => ({ jsonrpc: "2.0", id, method: "ping" });
  const batch = [ping(0), { jsonrpc: "2.0", method: "notifications/initialized" }, ping("é")];
  server.write(`${JSON.stringify(batch)}\r\n\n`);
  assert.deepEqual(
    (await server.next()).map((answer) => answer.id),
    [0, "é"],
  );
});

test("each malformed message gets an error with its id, and the server carries on", async (t) => {
  const server = world(t).raw();
  const deep = "[".repeat(100_000) + "]".repeat(100_000);
  for (const [line, code, id] of [
    ["hello", -32700, null],
    ['{"jsonrpc":"2.0","id":7,"method":', -32700, 7],
    [Buffer.from('{"jsonrpc":"2.0","method":"\xff","id":"x"}', "latin1"), -32700, "x"],
    ["[]", -32600, null],
    [deep, -32600, null],
    ["42", -32600, null],
    ['{"id":2,"method":"ping"}', -32600, 2],
    ['{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600, null],
    ['{"jsonrpc":"2.0","id":3,"method":"ping","params":1}', -32600, 3],
    [`{"jsonrpc":"2.0","id":4,"method":"ping","params":{"a":${deep}}}`, -32600, 4],
    ['{"jsonrpc":"2.0","id":5,"method":"tools/call"}', -32602, 5],
  ]) {
    server.write(line);
    server.write("\n");
    const answer = await server.next();
    assert.deepEqual([answer.error.code, answer.id], [code, id], String(line).slice(0, 60));
  }
  const { error } = await server.ask("tools/call", { name: "ctx_exectue" });
  assert.match(error.message, /^UNKNOWN_TOOL: .*did you mean ctx_execute/);
  await assertCarriesOn(server);
});

test("an oversized message is refused under its id, even if that comes last", async (t) => {
  const server = world(t).raw();
  server.write(`{"method":"ping","params":{"id":1,"a":"${"x".repeat(65 << 20)}"},"id":9}\n`);
  const { id, error } = await server.next();
  assert.equal(id, 9);
  assert.match(error.message, /^TOO_LARGE: .* 64 MiB/);
  await assertCarriesOn(server);
});

test("half a surrogate pair does not lose the message", async (t) => {
  const { sh } = await world(t).connect();
  assert.equal((await sh("echo '\ud83d 😀'")).text, "\ufffd 😀\n");
});

test("sends nothing more for a cancelled call, and ignores unknown cancellations", async (t) => {
  const server = world(t).raw();
  const sleep = { name: "ctx_execute", arguments: { language: "sh", code: "sleep 600" } };
  server.send({ id: "slow", method: "tools/call", params: sleep });
  server.send({ method: "notifications/cancelled", params: { requestId: "slow" } });
  server.send({ method: "notifications/cancelled", params: { requestId: 99 } });
  await assertCarriesOn(server);
  assert.deepEqual(await server.ask("ping"), { jsonrpc: "2.0", id: 1, result: {} });
});

test("reads requests from a file, and exits at its end", (t) => {
  const w = world(t);
  const input = fs.openSync(w.write("in", '{"jsonrpc":"2.0","id":1,"method":"ping"}'), "r");
  const done = spawnSync(sluice, ["serve"], { stdio: [input, "pipe", "pipe"], env: w.env });
  fs.closeSync(input);
  assert.deepEqual([done.status, JSON.parse(done.stdout).result], [0, {}]);
});

test("tells the client when the first upstream adds tools", async (t) => {
  const w = world(t);
  const server = w.raw();
  await server.ask("initialize", { protocolVersion: "2025-11-25" });
  await server.ask("tools/list");
  w.configure({ mcpServers: { later: { command: "true" } } });
  assert.equal((await server.next()).method, "notifications/tools/list_changed");
  const { result } = await server.ask("tools/list");
  assert.ok(result.tools.some((tool) => tool.name === "ctx_call"));
});
