// Usage: make soak [CALLS=50000]
//
// Four servers share one store, on a small disk, through rounds of mixed calls. In some rounds
// servers and upstreams are killed, or the disk is full: then a call may fail, but never be wrong.
// In others, drafts race each other and the user, or files are damaged: no other call may suffer.
// It needs the namespaces that `make soak` gives it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../e2e/harness.js";
import { office } from "../e2e/office.js";
import { calls, checkOutput, checkValue, Refusal } from "./calls.js";
import { damageAtRest, damageInUse } from "./damage.js";
import { processes, readGauges, slack } from "./gauges.js";
import { raceApplies } from "./races.js";

const ROUNDS = 50;
const SERVERS = 4;
const CALLERS = 8;
const callsPerRound = Math.ceil(Number(process.argv[2] ?? 50_000) / ROUNDS);

assert.equal(process.pid, 1, "run this with `make soak`");
process.on("SIGINT", () => process.exit(130));

const { w, desk } = office({ after() {} }, { approval: "client", policy: { allow: ["desk.put"] } });
w.env.TMPDIR = `${w.root}/tmp`;
w.sh(
  `mkdir -p "$TMPDIR" '${w.data}'; mount -t tmpfs -o size=${100 + (callsPerRound >> 1)}m,mode=700 soak '${w.data}'`,
);

const connect = (index) => w.connect({ era: index % 2 ? "modern" : "legacy" });
const servers = await Promise.all(Array.from({ length: SERVERS }, (_, index) => connect(index)));
const promised = { writes: [], outputs: [], values: new Map() };
const counts = { calls: 0, refusals: 0, serverKills: 0, upstreamKills: 0, fullDisks: 0 };
Object.assign(counts, { drafts: 0, draftsApplied: 0, userEdits: 0, damagesInUse: 0 });
const deck = calls.flatMap((call) => Array(call.share).fill(call));

let seed = 1;
const random = (below) => (seed = (seed * 48271) % 0x7fffffff) % below;

/** The first server is spared, so that any growth in it can show. */
async function killServer() {
  const index = 1 + random(SERVERS - 1);
  process.kill(servers[index].pid, "SIGKILL");
  servers[index] = await connect(index);
  counts.serverKills++;
}

async function killUpstream() {
  const given = { tool: "desk.get", arguments: { act: "where" } };
  const { text, isError } = await servers[random(SERVERS)].call("ctx_call", given);
  if (isError) return;
  process.kill(JSON.parse(text.split("\n")[0]).pid, "SIGKILL");
  counts.upstreamKills++;
}

async function fillDisk() {
  w.sh(`! cat /dev/zero >'${w.data}/ballast'`);
  await sleep(300);
  fs.rmSync(`${w.data}/ballast`);
  counts.fullDisks++;
}

async function race() {
  const { applied, edits } = await raceApplies(w, servers, random);
  counts.drafts += SERVERS;
  counts.draftsApplied += applied;
  counts.userEdits += edits;
}

async function damage() {
  await damageInUse(w, servers, random);
  counts.damagesInUse++;
}

const excusesRefusals = (harm) => [killServer, killUpstream, fillDisk].includes(harm);

/** `harm`, if there is any, is done again and again while the calls last. */
async function round(harm) {
  const last = counts.calls + callsPerRound;
  const call = async (caller) => {
    while (counts.calls < last) {
      const context = { server: servers[random(SERVERS)], n: ++counts.calls, caller, promised };
      await deck[random(deck.length)].make(context).catch((error) => {
        if (!excusesRefusals(harm) || !(error instanceof Refusal)) throw error;
        counts.refusals++;
        return sleep(20);
      });
    }
  };
  const callers = Array.from({ length: CALLERS }, (_, index) => call(`caller-${index}`));
  const harming = async () => {
    for (; harm && counts.calls < last; await sleep(200)) await harm();
  };
  await Promise.all([...callers, harming()]);
  await eventually(
    () => !processes().some(({ command }) => command.includes("sleep")),
    "cancelled runs end",
  );
}

/** By the least reading: what has leaked is in every one, while caches and the allocator come and go. */
function checkGrowth(readings) {
  const fifth = ROUNDS / 5;
  for (const gauge of Object.keys(slack)) {
    const least = (some) => Math.min(...some.map((reading) => reading[gauge]));
    const [early, late] = [least(readings.slice(fifth, 2 * fifth)), least(readings.slice(-fifth))];
    console.log(`${gauge}: ${early} in the second fifth, ${late} in the last`);
    assert.ok(late <= early + slack[gauge], `${gauge} grew`);
  }
}

async function checkPromises() {
  const sent = desk.calls().flatMap((call) => (call.name === "put" ? [call.arguments.n] : []));
  const distinct = new Set(sent);
  assert.equal(sent.length, distinct.size, "a write was repeated");
  for (const n of promised.writes)
    assert.ok(distinct.has(n), `write ${n} was acknowledged but not sent`);

  const audit = await w.cli(["audit", "--json", "--outcome", "sending", "--limit", "0"]);
  const recorded = new Set(JSON.parse(audit.stdout).map((record) => record.arguments.n));
  for (const n of sent) assert.ok(recorded.has(n), `write ${n} was sent but not recorded`);
  assert.equal((await w.cli(["audit", "verify"])).status, 0);

  const reader = await connect(0);
  for (const output of promised.outputs) await checkOutput(reader, output);
  for (const value of promised.values.values()) await checkValue(reader, value);
  await reader.close();
  assert.match(w.sh(`sqlite3 '${w.data}'/projects/*/store.db 'pragma integrity_check'`), /^ok/);
  console.log(
    `kept: ${promised.writes.length} writes, once each, and ${promised.outputs.length} outputs`,
  );
}

// A server remembers its last 100 jobs, each with a descriptor: reach that bound before measuring.
for (let job = 0; job < 100; job++) await servers[0].sh("echo done", { background: true });

const harms = [
  race,
  killServer,
  killUpstream,
  fillDisk,
  damage,
  race,
  killServer,
  killUpstream,
  fillDisk,
  null,
];
const readings = [];
for (let index = 0; index < ROUNDS; index++) {
  const harm = harms[index % harms.length];
  await round(harm);
  if (index % 5 === 4) await sleep(2500); // an idle server trims its heap
  readings.push(readGauges(servers[0].pid, w.data));
  console.log(
    counts.calls,
    `${Math.round(process.uptime())} s`,
    JSON.stringify(readings.at(-1)),
    harm?.name ?? "",
  );
}
console.log(counts);

for (const server of servers) process.kill(server.pid, "SIGKILL");
await eventually(() => processes().length === 0, "every process ends with its server");
await checkPromises();
assert.deepEqual(fs.readdirSync(w.env.TMPDIR), []);
w.sh(`umount '${w.data}'`);
await w.end();
checkGrowth(readings);
assert.ok(counts.draftsApplied > 0 && counts.userEdits > 0, "nothing raced");

const trials = Math.max(40, callsPerRound >> 1);
const noticed = await damageAtRest(trials, random);
console.log(`damage at rest: ${noticed} of ${trials} were reported`);
