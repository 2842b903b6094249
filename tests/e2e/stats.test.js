import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, world } from "./harness.js";

const stats = async (w) => JSON.parse((await w.cli(["stats", "--json"])).stdout);

test("bytes printed and returned are exact, and nothing is claimed for what was only read", async (t) => {
  const w = world(t, { files: { "picture.png": Buffer.alloc(1 << 20, 137) } });
  assert.match((await w.cli(["stats"])).stdout, /no calls/);
  const { sh, call } = await w.connect();
  const digest = (await sh("sha256sum picture.png")).text;
  const preview = (await sh("seq 100000")).text;
  const jobs = (await call("ctx_job")).text;

  await eventually(async () => (await stats(w)).total.calls === 3);
  const { tools, days, total } = await stats(w);
  assert.deepEqual(tools, [
    {
      tool: "ctx_execute",
      calls: 2,
      producedBytes: digest.length + 588_895,
      returnedBytes: digest.length + Buffer.byteLength(preview),
    },
    { tool: "ctx_job", calls: 1, producedBytes: jobs.length, returnedBytes: jobs.length },
  ]);
  assert.equal(
    days.reduce((sum, day) => sum + day.producedBytes, 0),
    total.producedBytes,
  );
  assert.match((await w.cli(["stats"])).stdout, /^ctx_execute +2 +589.0 KB .* █░{29}$/m);
});

test("a command's call is counted before it exits", async (t) => {
  const w = world(t);
  await w.cli(["exec", "shell", "echo hi"]);
  assert.deepEqual((await stats(w)).total, { calls: 1, producedBytes: 3, returnedBytes: 3 });
  assert.equal((await w.cli(["stats", "--days", "0"])).status, 2);
});

test("--all adds up the projects", async (t) => {
  const w = world(t, { files: { "../other/file": "" } });
  assert.match((await w.cli(["stats", "--all"])).stdout, /^All projects.*no calls/);
  await w.cli(["exec", "shell", "echo hi"]);
  await w.cli(["exec", "shell", "echo hello"], { cwd: `${w.root}/other` });
  const { tools } = JSON.parse((await w.cli(["stats", "--all", "--json"])).stdout);
  assert.deepEqual(tools, [{ tool: "ctx_execute", calls: 2, producedBytes: 9, returnedBytes: 9 }]);
  assert.equal((await stats(w)).total.calls, 1);
});
