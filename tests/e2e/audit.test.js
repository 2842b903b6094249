import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";
import { eventually } from "./harness.js";
import { office, person, visit } from "./office.js";

test("every run, call and decision is on record, and can be filtered", async (t) => {
  const { w, audit } = office(t);
  const { query, sh, direct, close } = await visit(w, person());
  await query("await tools.desk.get({private: 1})");
  await sh("sluice call desk.put");
  await direct("desk.put", { n: 1, odd: "\u009b2J" });
  await sh("true", { background: true });
  await eventually(async () => (await audit("--event", "run")).length === 3);
  await close();

  const records = await audit();
  const brief = (r) =>
    [r.event, r.run, r.tool, r.class, r.decision, r.outcome].filter(Boolean).join(" ");
  assert.deepEqual(records.map(brief), [
    "call r1 desk.get read allowed done",
    "run r1 ctx_query done",
    "call r2 desk.put ask refused not sent",
    "run r2 ctx_execute failed",
    "approval Call desk.put approved",
    "call r3 desk.put ask approved sending",
    "call r3 desk.put ask approved done",
    "run r4 ctx_execute done",
  ]);
  assert.ok(
    records.every((r) => r.caller === "local" && r.project === w.project && Date.parse(r.time)),
  );
  assert.equal(records[0].arguments, undefined);
  assert.equal(records[5].arguments.n, 1);
  assert.equal(records[5].call, records[6].call);
  assert.equal(
    records[3].scriptSha256,
    createHash("sha256").update("sluice call desk.put").digest("hex"),
  );

  const found = async (...filter) => (await audit(...filter)).map((r) => r.seq);
  assert.deepEqual(await found("--tool", "desk.*", "--writes"), [3, 6, 7]);
  assert.deepEqual(await found("--run", "r1", "--since", "1h"), [1, 2]);
  assert.deepEqual(await found("--limit", "2", "--before", "5"), [3, 4]);
  assert.deepEqual(await found("--since", "2999-01-01"), []);
  assert.deepEqual(await found("--caller", "other"), []);
  assert.equal((await w.cli(["audit", "--outcome", "don"])).status, 2);
  assert.match(
    (await w.cli(["audit"])).stdout,
    /desk\.put ask approved by test via elicitation: sending.*\\u009b2J/,
  );

  await w.cli(["purge"]);
  assert.deepEqual(await audit(), records);
});

test("a write that a crash cut off is listed as unknown", async (t) => {
  const { w, desk, audit } = office(t, { policy: { allow: ["desk.put"] } });
  const { direct, pid } = await visit(w);
  await direct("desk.get");
  await direct("desk.put", { n: 1 });
  w.write(`${desk.folder}/kill-before-2`, `${pid}`);
  await assert.rejects(direct("desk.put", { n: 2 }));
  const unknown = (await audit("--outcome", "unknown")).map((record) => record.arguments);
  assert.deepEqual(unknown, [{ n: 2 }]);
});

test("a write whose answer a proxy lost is unknown, and a refused one failed", async (t) => {
  const { w, audit } = office(t, { policy: { allow: ["desk.put"] } });
  const { direct, close } = await visit(w);
  const cases = [
    [{ error: { code: -32001, message: "Request timed out" } }, "unknown"],
    [{ error: { code: -32000, message: "Connection closed" } }, "unknown"],
    [{ act: "fail", why: "MCP error -32001: Request timed out" }, "unknown"],
    [{ error: { code: -32000, message: "No such record" } }, "failed"],
    [{ error: { code: -32602, message: "Bad arguments" } }, "failed"],
  ];
  for (const [given, outcome] of cases) {
    const code = outcome === "unknown" ? /^OUTCOME_UNKNOWN: .*check before/ : /^UPSTREAM_ERROR/;
    assert.match((await direct("desk.put", given)).text, code);
    assert.match((await direct("desk.get", given)).text, /^UPSTREAM_ERROR/);
  }
  await close();
  assert.deepEqual(
    (await audit("--writes")).map(({ outcome }) => outcome),
    cases.flatMap(([, outcome]) => ["sending", outcome]),
  );
});

test("verify finds a record that was edited or removed", async (t) => {
  const { w, sql } = office(t, { policy: { allow: ["desk.put"] } });
  const put = () => w.cli(["call", "desk.put", '{"n":1}']);
  const verify = (...more) => w.cli(["audit", "verify", ...more]);
  await Promise.all([put(), put(), put()]);
  const { records, head } = JSON.parse((await verify("--json")).stdout);
  assert.equal(records, 6);

  sql("CREATE TABLE original AS SELECT * FROM records");
  const restore = "DELETE FROM records; INSERT INTO records SELECT * FROM original;";
  for (const [edit, finding] of [
    [`UPDATE records SET record = replace(record, '"n":1', '"n":2')`, "record 1 was edited"],
    ["UPDATE records SET record = record || char(0) || 'x' WHERE seq = 2", "record 2 was edited"],
    ["DELETE FROM records WHERE seq = 1", "record 1 was removed"],
    [
      "DELETE FROM records WHERE seq = 3; UPDATE records SET seq = 3 WHERE seq = 4",
      "record 3 was edited",
    ],
    ["DELETE FROM records WHERE seq > 4", "records 5 to 6 were removed"],
  ]) {
    sql(restore + edit);
    assert.deepEqual(await verify(), {
      status: 1,
      stdout: "",
      stderr: `sluice: CONFLICT: ${finding}\n`,
    });
  }

  // Whoever moves the head as well is caught only by a head that was noted elsewhere.
  sql("UPDATE head SET (seq, hash) = (SELECT seq, hash FROM records WHERE seq = 4)");
  assert.equal((await verify()).status, 0);
  assert.match((await verify("--head", head)).stderr, /cut or rewritten/);
  sql(`${restore} UPDATE head SET seq = 6, hash = '${head}'`);
  await put();
  assert.equal((await verify("--head", head)).status, 0);
});

test("a write that cannot be recorded is not sent", async (t) => {
  const { w, desk, sql } = office(t, { policy: { allow: ["desk.put"] } });
  const { direct } = await visit(w);
  const put = async () => (await direct("desk.put")).text;
  assert.equal(await put(), "put ok");

  sql("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT raise(FAIL, 'disk full'); END");
  assert.match(await put(), /^STORE_ERROR: desk\.put was not sent.*disk full/);
  sql("DROP TRIGGER full; PRAGMA user_version = 2");
  assert.match((await w.cli(["call", "desk.put"])).stdout, /^STORE_ERROR: .*newer/);

  // The server may make the file again, for the record of that refusal.
  w.sh(`cd ${w.data}; until mkdir audit.db; do rm -f audit.db*; done`);
  assert.match(await put(), /^STORE_ERROR/);
  assert.equal(desk.calls().length, 1);
  assert.equal((await direct("desk.get")).text, "get ok");
  fs.rmdirSync(`${w.data}/audit.db`);
  assert.equal(await put(), "put ok");
});

test("doctor tells of a misspelt rule, a waiting request and a broken chain", async (t) => {
  const { w, sql } = office(t, { policy: { deny: ["desk.delte_*"], ask: ["desk.p*"] } });
  await w.cli(["call", "desk.put"]);
  sql("DELETE FROM records");
  const { stdout } = await w.cli(["doctor"]);
  assert.deepEqual(stdout.match(/rule .*/g), ['rule "desk.delte_*" matches no tool']);
  assert.match(stdout, /problem +record 1 was removed\n +note +1 request waits/);
});
