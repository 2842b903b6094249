// What must not grow. The soak has a process namespace to itself, so all of /proc is its own.
import fs from "node:fs";

const read = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Every other process, but for the dead that we have inherited. */
export function processes() {
  const pids = fs.readdirSync("/proc").map(Number);
  return pids.flatMap((pid) => {
    if (!pid || pid === process.pid) return [];
    try {
      const status = read(pid, "status");
      const field = (name) =>
        Number(status.match(new RegExp(`^${name}:\\s+(\\d+)`, "m"))?.[1] ?? 0);
      const found = {
        pid,
        parent: field("PPid"),
        command: read(pid, "cmdline"),
        memoryKb: field("RssAnon"),
      };
      if (!found.command)
        return found.parent === process.pid ? [] : [{ ...found, descriptors: 0, mounts: 0 }];
      const descriptors = fs.readdirSync(`/proc/${pid}/fd`).length;
      return [{ ...found, descriptors, mounts: read(pid, "mountinfo").split("\n").length }];
    } catch {
      return []; // it has just ended
    }
  });
}

function family(all, pid) {
  return all
    .filter((one) => one.parent === pid)
    .flatMap((child) => [child, ...family(all, child.pid)]);
}

/** A reading of one server with all that it has started, and of the data folder. */
export function readGauges(pid, data) {
  const all = processes();
  const tree = [all.find((one) => one.pid === pid), ...family(all, pid)];
  const ours = tree.filter(({ command }) => !command.startsWith(process.execPath));
  const logs = fs.readdirSync(data, { recursive: true }).filter((name) => name.endsWith("-wal"));
  return {
    memoryKb: sum(ours.map((one) => one.memoryKb)),
    processes: tree.length,
    descriptors: sum(ours.map((one) => one.descriptors)),
    mounts: Math.max(...ours.map((one) => one.mounts)),
    walKb: sum(logs.map((name) => fs.statSync(`${data}/${name}`).size)) >> 10,
  };
}

/** By how much a gauge may differ between early and late. A spare jail, which comes and goes, is a
 * process with about nine descriptors. */
export const slack = { memoryKb: 2048, processes: 2, descriptors: 18, mounts: 0, walKb: 4096 };
