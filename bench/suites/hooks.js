// What a hook adds to each of an agent's steps. The times include starting a process from Node.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { repository } from "../../tests/e2e/harness.js";

/** @param {number} ours @param {number} theirs */
const detail = (ours, theirs) => `${ours.toFixed(2)} ms against ${theirs.toFixed(2)}`;

/** @param {import("../main.js").Bench} bench */
export default async function (bench) {
  const peer = bench.peers ? [path.resolve(bench.peers, "node_modules/context-mode")] : [];
  const racer = [process.execPath, path.join(repository, "bench/hook-race.js"), ...peer];
  const printed = execFileSync(path.join(repository, "tests/e2e/offline.sh"), racer);

  for (const { name, alone, against } of JSON.parse(String(printed))) {
    bench.report({
      name: `hook ${name} / /bin/true`,
      value: alone.ours / alone.nothing,
      unit: "x",
      atMost: 6,
      detail: detail(alone.ours, alone.nothing),
    });
    if (!against) continue;
    bench.report({
      name: `context-mode's hook ${name} / ours`,
      value: against.theirs / against.ours,
      unit: "x",
      atLeast: 40,
      detail: detail(against.theirs, against.ours),
    });
  }
  if (!bench.peers) bench.skip("context-mode's hooks / ours", "needs --peers");
}
