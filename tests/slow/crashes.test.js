import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { eventually } from "../e2e/harness.js";
import { office, visit } from "../e2e/office.js";

const STEPS = 100;
const AT_ONCE = 20; // an upstream takes 32 calls at a time
const upTo = (count) => Array.from({ length: count }, (_, i) => i + 1);
const numberOf = (batch, step) => batch * 1000 + step;
const stepsOf = (batch, list) =>
  list.map(({ arguments: { n } }) => n - numberOf(batch, 0)).filter((n) => n > 0 && n <= STEPS);

// What a killed process wrote survives without a disk, and thousands of syncs to one are slow.
process.env.TMPDIR = "/dev/shm";

// Batch k is held at its kth call, so one death strikes many batches, each at its own step. The odd
// ones die unanswered. The even ones are answered first, and die anywhere from there on.
test("a server killed at each step of a batch sends no call twice, and none unrecorded", async (t) => {
  const { w, desk, audit } = office(t, { approval: "client" });
  const sizeOf = (name) =>
    fs.statSync(`${desk.folder}/${name}`, { throwIfNoEntry: false })?.size ?? 0;
  const watcher = await visit(w);
  const stage = (batch) =>
    watcher.stage(`await Promise.all(${JSON.stringify(upTo(STEPS))}.map((step) =>
      tools.desk.put.stage({n: ${numberOf(batch, 0)} + step, act: step === ${batch} ? "hold" : undefined})))`);
  const reports = new Map();

  for (let first = 0; first < STEPS; first += AT_ONCE) {
    const batches = upTo(AT_ONCE).map((k) => first + k);
    const ids = new Map();
    for (const batch of batches) ids.set(batch, await stage(batch));

    const victim = await visit(w);
    const applying = Promise.allSettled([...ids.values()].map((id) => victim.apply(id)));
    const areAllHeld = () => sizeOf("held") === first + AT_ONCE;
    while (!areAllHeld()) {
      const before = sizeOf("journal"); // however slow the machine, only a standstill is a hang
      await eventually(() => areAllHeld() || sizeOf("journal") > before);
    }
    const middle = first + AT_ONCE / 2;
    const order = w.write(
      `${desk.folder}/kill-before-${numberOf(middle, middle + 1)}`,
      `${victim.pid}`,
    );
    const answered = batches
      .filter((batch) => batch % 2 === 0)
      .map((batch) => numberOf(batch, batch));
    await Promise.allSettled([victim.direct("desk.get", { release: answered }), applying]);
    fs.rmSync(order);

    for (const [batch, id] of ids) reports.set(batch, (await watcher.apply(id)).text);
  }

  const [calls, records] = [desk.calls(), await audit("--outcome", "sending", "--limit", "0")];
  for (const batch of upTo(STEPS)) {
    const report = reports.get(batch);
    const done = Number(report.match(/Batch r\d+: (\d+) done/)?.[1] ?? 0);
    if (batch % 2) assert.equal(done, batch - 1, report);
    if (done < STEPS) assert.match(report, new RegExp(`1 outcome unknown \\(#${done + 1}\\)`));

    const [sent, recorded] = [stepsOf(batch, calls), stepsOf(batch, records)];
    assert.deepEqual(sent, upTo(sent.length));
    assert.ok(sent.length >= Math.max(batch, done) && sent.length <= done + 1, report);
    assert.deepEqual(recorded, upTo(recorded.length));
    assert.ok(recorded.length >= sent.length);
  }
  assert.equal((await w.cli(["audit", "verify"])).status, 0);
});
