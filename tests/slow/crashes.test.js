import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { office } from "../e2e/office.js";

const STEPS = 100;
const upTo = (count) => Array.from({ length: count }, (_, i) => i + 1);

/** A server with no SDK, since a hundred are started. */
async function serve(w) {
  const server = w.raw();
  await server.ask("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test" } });
  const call = async (name, given) => (await server.ask("tools/call", { name, arguments: given })).result.content[0].text;
  return { ...server, call };
}

// The upstream itself kills the server, so the moment is exact: at an odd step before it answers, and
// at an even one just after, when the server may be anywhere between that call and the next.
test("a server killed at each step of a batch sends no call twice, and none unrecorded", async (t) => {
  const { w, desk, audit } = office(t, { approval: "client" });
  const watcher = await serve(w);
  const journals = new Map();

  for (const step of upTo(STEPS)) {
    const victim = await serve(w);
    const staged = await watcher.call("ctx_query", {
      code: `for (let n = 1; n <= ${STEPS}; n++) await tools.desk.put.stage({n})`,
    });
    const [id] = staged.match(/\br\d+\b/);
    w.write(`${desk.folder}/journal`, "");
    const order = w.write(`${desk.folder}/${step % 2 ? "kill-before" : "kill-after"}-${step}`, `${victim.child.pid}`);
    victim.send({ id: 2, method: "tools/call", params: { name: "ctx_apply", arguments: { id } } });
    await victim.closed;
    fs.rmSync(order);

    const report = await watcher.call("ctx_apply", { id });
    const done = Number(report.match(/Batch r\d+: (\d+) done/)?.[1] ?? 0);
    if (step % 2) assert.equal(done, step - 1, report);
    if (done < STEPS) assert.match(report, new RegExp(`1 outcome unknown \\(#${done + 1}\\)`));
    const sent = desk.calls().map((call) => call.arguments.n);
    assert.deepEqual(sent, upTo(sent.length));
    assert.ok(sent.length >= step && sent.length >= done && sent.length <= done + 1, report);
    journals.set(id, sent);
  }

  const records = await audit("--outcome", "sending", "--limit", "0");
  for (const [id, sent] of journals) {
    const recorded = records.filter(({ run }) => run === id).map((record) => record.arguments.n);
    assert.deepEqual(recorded, upTo(recorded.length));
    assert.ok(recorded.length >= sent.length);
  }
  assert.equal((await w.cli(["audit", "verify"])).status, 0);
});
