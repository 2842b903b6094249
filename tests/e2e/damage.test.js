// Damage to the files that Sluice keeps, and what `sluice doctor` makes of it.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { describe, test } from "node:test";
import { listed } from "./catalogs.js";
import { eventually, sluice, unless, world } from "./harness.js";
import { office, readOnly, tool } from "./office.js";

const hasNamespaces = unless(spawnSync("unshare", ["-rm", "true"]).status === 0, "user namespaces");
const reader = (name, description) => tool(name, { description, ...readOnly });
const only = (folder) => `${folder}/${fs.readdirSync(folder)[0]}`;
const storeOf = (w) => only(`${w.data}/projects`);
const sql = (w, query) =>
  String(execFileSync("sqlite3", ["-cmd", ".timeout 30000", `${storeOf(w)}/store.db`, query]));

/** Runs a command, and returns all that it prints. */
async function say(w, ...args) {
  const { stdout, stderr } = await w.cli(args);
  return stdout + stderr;
}

/** Flips a bit of the byte at an offset, or of the last byte of each place that holds some text. */
function flip(file, where) {
  const bytes = fs.readFileSync(file);
  if (typeof where === "number") bytes[where] ^= 1;
  else {
    assert.ok(bytes.includes(where), `${where} is not in ${file}`);
    for (let at; (at = bytes.indexOf(where)) >= 0;) bytes[at + where.length - 1] ^= 1;
  }
  fs.writeFileSync(file, bytes);
}

function flipInDatabase(w, text) {
  sql(w, "PRAGMA wal_checkpoint(TRUNCATE)");
  flip(`${storeOf(w)}/store.db`, text);
}

const harms = {
  truncated: (file) => fs.truncateSync(file, fs.statSync(file).size >> 1),
  flipped: (file) => flip(file, fs.statSync(file).size >> 1),
  emptied: (file) => fs.truncateSync(file),
  deleted: (file) => fs.rmSync(file),
};

async function assertDoctorFails(w, pattern) {
  const { status, stdout } = await w.cli(["doctor"]);
  assert.match(stdout, new RegExp(`problem .*${pattern.source}`));
  assert.equal(status, 1);
}

describe("stored output", { concurrency: 2 }, () => {
  for (const [name, harm] of Object.entries(harms)) {
    test(`that was ${name} is named by all that reads it, and the rest is searched`, async (t) => {
      const w = world(t);
      const { sh, call } = await w.connect();
      await sh("seq 300000; echo needle");
      await sh("echo needle; seq 5000");
      await call("ctx_index", { content: "a needle in a text" });
      const readers = (id) => [
        call("ctx_search", { source: id, grep: "needle" }),
        call("ctx_search", { source: id, query: "needle" }),
        call("ctx_search", { source: id, lines: "-1" }),
        call("ctx_query", { code: `(await ctx.read("${id}")).length` }),
        sh('wc "$CTX_FILE"', { file: id }),
      ];
      for (const id of ["r1", "r3"]) {
        for (const reply of await Promise.all(readers(id))) assert.ok(!reply.isError, reply.text);
        harm(`${storeOf(w)}/sources/${id}`);
        for (const reply of await Promise.all(readers(id))) {
          assert.match(reply.text, new RegExp(`${id} is damaged: .*sluice purge ${id}`));
          assert.ok(reply.isError);
        }
      }
      const { text } = await call("ctx_search", { grep: "^needle" });
      assert.match(text, /r2[^]*1: needle[^]*Skipped 2 damaged.*: r3, r1$/);

      await assertDoctorFails(w, /r1 is damaged/);
      await w.cli(["purge", "r1", "r3"]);
      assert.equal((await w.cli(["doctor"])).status, 0);
    });
  }

  test("of a job that dropped its older lines is checked too", async (t) => {
    const w = world(t, { config: { limits: { outputMb: 1 } } });
    const { sh, call } = await w.connect();
    await sh("seq 600000; echo late >&2", { background: true });
    await call("ctx_job", { id: "r1", waitMs: 60_000 });
    await eventually(() => sql(w, "SELECT is_growing FROM sources") === "0\n");
    const search = async () => (await call("ctx_search", { source: "r1", grep: "^600000" })).text;
    assert.match(await search(), /: 600000$/m);
    harms.flipped(`${storeOf(w)}/sources/r1`);
    assert.match(await search(), /^STORE_DAMAGED: r1/);
  });

  test("outlasts the loss of the database, and its id is not given again", async (t) => {
    for (const harm of [harms.truncated, harms.emptied, harms.deleted]) {
      const w = world(t);
      await w.cli(["exec", "sh", "echo kept"]);
      sql(w, "PRAGMA wal_checkpoint(TRUNCATE)");
      harm(`${storeOf(w)}/store.db`);
      assert.match(await say(w, "search", "--source", "r1"), /^STORE_DAMAGED: /);
      assert.match(await say(w, "query", 'await ctx.read("r1")'), /^kept/);
    }
  });
});

test("damage to either count of ids costs no id", async (t) => {
  const w = world(t);
  const next = async () => Number((await say(w, "exec", "sh", "seq 9000")).match(/"r(\d+)"/)[1]);
  let last = await next();
  for (const file of [`${storeOf(w)}/ids`, only(`${w.data}/ids`)]) {
    for (const harm of Object.values(harms)) {
      harm(file);
      assert.equal(await next(), ++last);
    }
  }
});

test("a damaged value is named, and the others load", async (t) => {
  const w = world(t);
  await w.cli(["query", 'await ctx.save("a", 1e3 + 234567); await ctx.save("b", "whole")']);
  sql(w, "UPDATE saved_values SET json = '235566' WHERE name = 'a'");
  assert.match(await say(w, "query", 'await ctx.load("a")'), /"a" is damaged; ctx.save replaces/);
  assert.equal(await say(w, "query", 'await ctx.load("b")'), "whole\n");
  await assertDoctorFails(w, /"a" is damaged/);
  assert.equal(await say(w, "query", 'await ctx.save("a", 2); await ctx.load("a")'), "2\n");
});

test("a value never goes back to an older one when the database's log is lost", async (t) => {
  const names = ["changed", "forgotten", "new"];
  for (const harm of [(file) => flip(file, 100), harms.emptied, harms.deleted]) {
    const w = world(t);
    const query = (code) => say(w, "query", code);
    await query('for (const name of ["changed", "forgotten", "kept"]) await ctx.save(name, 1)');
    assert.ok(!fs.existsSync(`${storeOf(w)}/store.db-wal`), "a clean exit leaves no log");
    const server = await w.connect();
    const saved = await server.call("ctx_query", {
      code: `await ctx.save("changed", 2); await ctx.save("forgotten"); await ctx.save("new", 2);
             (await ctx.load("forgotten")) === undefined`,
    });
    assert.equal(saved.text, "true");
    process.kill(server.pid, "SIGKILL");
    await server.close();
    harm(`${storeOf(w)}/store.db-wal`);

    for (const name of names) assert.match(await query(`ctx.load("${name}")`), /" was lost to/);
    assert.equal(await query('ctx.load("kept")'), "1\n");
    await assertDoctorFails(w, /lost 3 saved values/);
    assert.equal(await query('await ctx.save("changed", 3); ctx.load("changed")'), "3\n");
    await w.cli(["purge"]);
    assert.equal(await query('(await ctx.load("new")) === undefined'), "true\n");
  }
});

test("a value that expired is not taken for a lost one", async (t) => {
  const w = world(t);
  await w.cli(["query", 'await ctx.save("a", 1)']);
  sql(w, "UPDATE saved_values SET saved_ms = 1");
  await w.cli(["query", "1"]);
  assert.equal(await say(w, "query", '(await ctx.load("a")) === undefined'), "true\n");
  const { status, stdout } = await w.cli(["doctor"]);
  assert.match(stdout, /a trial query ran/);
  assert.equal(status, 0);
});

test("a damaged index changes no answer, and is made again", async (t) => {
  const w = world(t, { files: { "docs/a.md": "zebra crossing", "docs/b.md": "other" } });
  await eventually(async () => {
    await w.cli(["index", "docs"]); // a file that has only just been written is not indexed
    return sql(w, "SELECT count(*) FROM indexed") === "2\n";
  });
  const held = () => sql(w, "SELECT count(*) FROM words WHERE words MATCH 'zebra'");
  const finds = async () => assert.match(await say(w, "search", "zebra"), /^1 hit in 1 source\n\n/);

  flipInDatabase(w, "zebra");
  assert.equal(held(), "0\n");
  await finds();
  assert.equal(held(), "1\n");

  for (const harm of ["is_binary = 1", "id = id + 100"]) {
    sql(w, `UPDATE indexed SET ${harm}`);
    await finds();
  }
});

test("a damaged schema is named, and purge mends it", async (t) => {
  const w = world(t);
  await w.cli(["exec", "sh", "true"]);
  flipInDatabase(w, "    label");
  assert.match(await say(w, "search"), /^STORE_DAMAGED: .*sluice purge/);
  await assertDoctorFails(w, /store.db is damaged; `sluice purge`/);
  await w.cli(["purge"]);
  assert.equal((await w.cli(["doctor"])).status, 0);
});

test("a damaged catalog is made again, even under a running server", async (t) => {
  const w = world(t);
  w.configure({ mcpServers: { hub: listed(w, "hub", [reader("find", "Lists 10 pages.")]) } });
  const { call } = await w.connect();
  const describe = async () => (await call("ctx_tools", { query: "hub.find" })).text;
  assert.match(await describe(), /Lists 10 pages/);
  for (const harm of [(file) => flip(file, "Lists 10"), harms.emptied, harms.truncated]) {
    harm(only(`${w.data}/catalogs`));
    assert.match(await describe(), /Lists 10 pages/);
    harm(only(`${w.data}/catalogs`));
    assert.match(await say(w, "tools", "hub.find"), /Lists 10 pages/);
    await describe();
  }
});

test("a damaged shape is learned again", async (t) => {
  const w = world(t);
  w.configure({ mcpServers: { desk: listed(w, "desk", [reader("get", "Gets.")]) } });
  const describe = () => say(w, "tools", "desk.get");
  await w.cli(["call", "desk.get", '{"colour":1}']);
  const learned = await describe();
  const folder = `${w.data}/catalogs`;
  flip(`${folder}/${fs.readdirSync(folder).find((name) => name.endsWith(".shape"))}`, "colour");
  assert.match(learned, /colour/);
  assert.doesNotMatch(await describe(), /colou/);
  await w.cli(["call", "desk.get", '{"colour":1}']);
  assert.equal(await describe(), learned);
});

test("damage to the remembered classes is named, and spares the other answers", async (t) => {
  const { w } = office(t);
  const file = `${w.data}/classes.json`;
  await w.cli(["classify", "--allow", "desk.put"]);
  w.write(file, JSON.stringify(JSON.parse(w.read(file)), null, 2));
  assert.doesNotMatch(await say(w, "tools"), /damaged/);

  for (const harm of [(file) => flip(file, '"allow'), harms.truncated, harms.emptied]) {
    harm(file);
    assert.match(await say(w, "tools"), /classes.json is damaged; run `sluice classify`/);
    await assertDoctorFails(w, /classes.json is damaged/);
    assert.equal((await w.cli(["classify", "--allow", "desk.put"])).status, 0);
    assert.doesNotMatch(await say(w, "tools"), /damaged/);
  }
});

test("doctor fails on a gateway token that would stop the gateway", async (t) => {
  const w = world(t, { config: { gateway: { tokens: { ann: "${ANN_TOKEN}" } } } });
  await assertDoctorFails(w, /ANN_TOKEN/);
  w.env.ANN_TOKEN = "short";
  await assertDoctorFails(w, /at least 16 characters/);
  w.env.ANN_TOKEN = "decoy-0123456789abcdef";
  assert.equal((await w.cli(["doctor"])).status, 0);
});

test("doctor fails on an upstream's unset variable, though its catalog is cached", async (t) => {
  const w = world(t, { env: { KEY: "decoy" } });
  const spec = w.write("api.json", '{"openapi":"3.0.0","info":{},"paths":{"/a":{"get":{}}}}');
  const api = http.createServer((_, response) => response.end());
  await once(api.listen(0, "127.0.0.1"), "listening");
  t.after(() => api.close());
  const baseUrl = `http://127.0.0.1:${api.address().port}`;
  const entries = [
    { mcpServers: { hub: { ...listed(w, "hub", [reader("a", "A.")]), env: { K: "${KEY}" } } } },
    { apis: { hub: { spec, baseUrl, headers: { K: "${KEY}" } } } },
  ];
  for (const config of entries) {
    w.configure(config);
    w.env.KEY = "decoy";
    assert.equal((await w.cli(["doctor"])).status, 0);
    delete w.env.KEY;
    await assertDoctorFails(w, /KEY/);
  }
});

test("doctor fails on a newer store, and leaves nothing in a sound one", async (t) => {
  const w = world(t);
  assert.equal((await w.cli(["doctor"])).status, 0);
  assert.equal(await say(w, "search"), "0 sources\n");
  sql(w, "PRAGMA user_version = 99");
  await assertDoctorFails(w, /format 99/);
});

test("doctor fails where nothing can be written", hasNamespaces, (t) => {
  const w = world(t, { config: { sandbox: { mode: "host" } } });
  const readOnly = (path) => `mount --bind ${path} ${path}; mount -o remount,ro,bind ${path}`;
  const cases = [
    [readOnly("$D"), /problem .*(Read-only|readonly|unable to open)/],
    [readOnly("$D/projects/*/sources"), /problem .*output cannot be stored/],
    [readOnly("$D/audit.db"), /problem .*audit.db/],
    ["cat /dev/zero > $D/filler || true", /problem .*(No space|full|I\/O error)/],
  ];
  for (const [obstacle, expected] of cases) {
    const printed = w.sh(`D=${w.data}; export D; mkdir -p $D
      unshare -rm sh -ec 'mount -t tmpfs -o size=4m none $D; "$0" doctor >/dev/null
      ${obstacle}; "$0" doctor || echo failed' "${sluice}" 2>/dev/null`);
    assert.match(printed, expected);
    assert.match(printed, /\nfailed\n$/);
  }
});

test("damage to the trusted projects is named", async (t) => {
  const w = world(t, { files: { ".sluice.json": "{}" } });
  const file = `${w.data}/trusted.json`;
  for (const harm of [(file) => flip(file, "/project"), harms.truncated, harms.emptied]) {
    await w.cli(["trust"]);
    assert.equal(await say(w, "query", "1"), "1\n");
    harm(file);
    assert.match(await say(w, "query", "1"), /trusted.json is damaged; run `sluice trust`/);
    await assertDoctorFails(w, /trusted.json is damaged/);
  }
});
