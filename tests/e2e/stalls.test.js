// One part that is stuck, or starved of descriptors, must not stop or spin the whole server.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, world } from "./harness.js";
import { greeter, listen, succeeds } from "./jails.js";

const proc = (pid, name) => fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
const childrenOf = (pid) => proc(pid, `task/${pid}/children`).split(" ").slice(0, -1);
const timesAsleep = (pid) => Number(proc(pid, "status").match(/^voluntary_\S+\s+(\d+)/m)[1]);

/** Lets a process open nothing more, until the result is called. */
function starve(pid) {
  const [, limit] = proc(pid, "limits").match(/^Max open files +(\d+)/m);
  const set = (count) => execFileSync("prlimit", [`--pid=${pid}`, `--nofile=${count}:`]);
  set(3);
  return () => set(limit);
}

/** A loop that spins never sleeps, and one that retries now and then keeps falling asleep. */
async function rests(pid) {
  const before = timesAsleep(pid);
  await eventually(() => timesAsleep(pid) > before + 10, "the server rests");
}

async function get(port, path) {
  const socket = net.connect(port, "127.0.0.1");
  await once(socket, "connect");
  socket.write(`GET ${path} HTTP/1.0\r\nHost: localhost\r\n\r\n`);
  return { text: socket.toArray().then((parts) => parts.join("")) };
}

/** A job that answers "job" on a published port. */
async function publish(t) {
  const holder = net.createServer();
  const port = await listen(t, holder);
  await new Promise((resolve) => holder.close(resolve));
  const w = world(t, { config: { sandbox: { publish: [port] } } });
  const server = await w.connect();
  const code = `require("http").createServer((_, r) => r.end("job")).listen(${port}, () => console.log("up"))`;
  const [id] = (await server.run("js", code, { background: true })).text.match(/r\d+/);
  await server.call("ctx_job", { id, until: "up", waitMs: 60_000 });
  return { w, port, ...server };
}

test("the proxy rests while descriptors have run out, and then takes the connection", async (t) => {
  const { port, pid } = await publish(t);
  const relieve = starve(pid);
  const { text } = await get(port, "/");
  await rests(pid).finally(relieve);
  assert.match(await text, /job$/);
});

test("so does the gateway", async (t) => {
  const { url, child } = await world(t).gateway();
  const relieve = starve(child.pid);
  const { text } = await get(new URL(url).port, "/health");
  await rests(child.pid).finally(relieve);
  assert.match(await text, /ok\n$/);
});

test("a burst of connections to a published port all get through", async (t) => {
  const { port } = await publish(t);
  const visits = await Promise.all(Array.from({ length: 100 }, () => get(port, "/")));
  for (const { text } of visits) assert.match(await text, /job$/);
});

test("the server answers while the child that makes the jail's sockets is stuck", async (t) => {
  const { w, port, pid, client, sh } = await publish(t);
  const outside = await greeter(t);
  w.configure({ sandbox: { publish: [port], network: [`localhost:${outside.port}`] } });
  const [maker] = childrenOf(childrenOf(pid)[0]);
  process.kill(Number(maker), "SIGSTOP");
  let visit, run;
  try {
    visit = await get(port, "/");
    run = sh(`curl -fsS localhost:${outside.port}`);
    for (let turn = 0; turn < 10; turn++) await Promise.all([client.ping(), sleep(10)]);
  } finally {
    process.kill(Number(maker), "SIGCONT");
  }
  assert.match(await visit.text, /job$/);
  assert.equal(await succeeds(run), "hello", "a script starts only when its ports lead out");
});

test("the server answers, and calls can be cancelled, while a runner is slow to start", async (t) => {
  const w = world(t);
  const libraries = `${w.root}/libraries`;
  fs.mkdirSync(libraries);
  const { client, pid, sh } = await w.connect({ env: { LD_LIBRARY_PATH: libraries } });

  // The runner's loader waits to open this, as it would on a disk that hangs.
  const pipe = `${libraries}/libc.so.6`;
  execFileSync("mkfifo", [pipe]);
  const stop = new AbortController();
  const cancelled = client.callTool(
    { name: "ctx_execute", arguments: { language: "shell", code: "touch ran" } },
    undefined,
    { signal: stop.signal },
  );
  const run = sh("echo late");
  const runner = await eventually(() => childrenOf(pid)[0]);
  await eventually(() => proc(runner, "cmdline").includes("runner"));
  try {
    await client.ping();
    stop.abort();
    await assert.rejects(cancelled);
    await client.ping();
  } finally {
    // Being stopped interrupts the wait, and the second try finds nothing there.
    fs.rmSync(pipe);
    process.kill(Number(runner), "SIGSTOP");
    await eventually(() => /^State:\s+T/m.test(proc(runner, "status")));
    process.kill(Number(runner), "SIGCONT");
  }
  assert.equal(await succeeds(run), "late\n");
  assert.ok(!fs.existsSync(`${w.project}/ran`));
});

test("the server answers while more orders wait for a runner than its socket holds", async (t) => {
  const { client, pid, call } = await world(t).connect();
  const query = (n) => succeeds(call("ctx_query", { code: `return ${n}` }));
  await query(0);
  const runner = Number(childrenOf(pid)[0]);
  const numbers = [...Array(320).keys()];
  process.kill(runner, "SIGSTOP");
  const answers = Promise.all(numbers.map(query));
  await client.ping().finally(() => process.kill(runner, "SIGCONT"));
  assert.deepEqual((await answers).map(Number), numbers);
});
