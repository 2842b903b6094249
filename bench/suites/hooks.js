// What a hook adds to each of an agent's steps. The times include starting a process from Node.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { repository } from "../../tests/e2e/harness.js";
import { ratio } from "../measure.js";

/** @param {import("../main.js").Bench} bench */
export default async function (bench) {
  const peer = bench.peers ? [path.resolve(bench.peers, "node_modules/context-mode")] : [];
  const racer = [process.execPath, path.join(repository, "bench/hook-race.js"), ...peer];
  const printed = execFileSync(path.join(repository, "tests/e2e/offline.sh"), racer);

  for (const { name, alone, against } of JSON.parse(String(printed))) {
    bench.report(ratio(`hook ${name} / /bin/true`, alone.ours, alone.nothing, 6));
    if (!against) continue;
    const row = ratio(`context-mode's hook ${name} / ours`, against.theirs, against.ours);
    bench.report({ ...row, atLeast: 40 });
  }
  if (!bench.peers) bench.skip("context-mode's hooks / ours", "needs --peers");
}
