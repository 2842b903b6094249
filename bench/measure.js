// How the benchmarks measure. Contenders take turns within one run, so that they share its noise.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** @param {number[]} values */
export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/**
 * Milliseconds that one call takes.
 * @param {() => unknown} action
 */
export async function time(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/**
 * The median milliseconds of each contender. One that returns a number has timed itself.
 * @param {Record<string, () => unknown>} contenders
 * @param {{rounds?: number, warmups?: number}} [options]
 * @returns {Promise<Record<string, number>>}
 */
export async function race(contenders, { rounds = 100, warmups = 3 } = {}) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = -warmups; round < rounds; round++) {
    for (const [name, action] of Object.entries(contenders)) {
      let own;
      const elapsed = await time(async () => (own = await action()));
      if (round >= 0) samples[name].push(typeof own === "number" ? own : elapsed);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, median(all)]));
}

/**
 * Times `action` after a pause, as when an agent thinks between calls.
 * @param {() => unknown} action
 */
export const paced = (action) => async () => {
  await sleep(10);
  return time(action);
};

/**
 * The mean time of `action` when it is repeated with no pause. There are enough repeats that
 * nothing prepared beforehand can count for much.
 * @param {() => unknown} action
 */
export const inARow = (action) => async () => {
  const REPEATS = 100;
  await sleep(20);
  const elapsed = await time(async () => {
    for (let i = 0; i < REPEATS; i++) await action();
  });
  return elapsed / REPEATS;
};

/**
 * Runs a program to its end, as an agent host would, and returns what it printed.
 * @param {string} program
 * @param {string[]} [args]
 * @param {import("node:child_process").SpawnOptions & {input?: string}} [options]
 * @returns {Promise<string>}
 */
export function bare(program, args = [], { input, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const stdio = [input === undefined ? "ignore" : "pipe", "pipe", "ignore"];
    const child = spawn(program, args, { stdio, ...options });
    let output = "";
    child.stdin?.on("error", () => {}).end(input);
    child.stdout.on("data", (bytes) => (output += bytes));
    child.on("error", reject).on("close", () => resolve(output));
  });
}

/**
 * A figure from /proc/PID/status, in MB.
 * @param {number} pid
 * @param {"VmRSS" | "VmHWM" | "RssAnon"} field
 */
export function memoryMb(pid, field) {
  const status = fs.readFileSync(`/proc/${pid}/status`, "utf8");
  return (Number(status.match(new RegExp(`${field}:\\s+(\\d+)`))[1]) * 1024) / 1e6;
}

/**
 * A row for two times taken in one race.
 * @param {string} name
 * @param {number} oursMs
 * @param {number} theirsMs
 * @param {number} [atMost] the target
 */
export function ratio(name, oursMs, theirsMs, atMost) {
  const detail = `${+oursMs.toPrecision(3)} ms / ${+theirsMs.toPrecision(3)} ms`;
  return { name, value: oursMs / theirsMs, unit: "x", atMost, detail };
}

/**
 * The memory of a process and all below it, in MB, with shared pages counted once.
 * @param {number | string} pid
 * @returns {number}
 */
export function treeMemoryMb(pid) {
  try {
    const own = fs.readFileSync(`/proc/${pid}/smaps_rollup`, "utf8").match(/^Pss:\s+(\d+)/m)[1];
    const children = fs
      .readdirSync(`/proc/${pid}/task`)
      .flatMap(
        (task) => fs.readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
      );
    return children.reduce((sum, child) => sum + treeMemoryMb(child), (own * 1024) / 1e6);
  } catch {
    return 0; // it has just ended
  }
}
