// What recording adds to a write, and how much of the work of classifying is done for the user.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { office, visit } from "../../tests/e2e/office.js";
import { median, time } from "../measure.js";

/** @typedef {import("../main.js").Bench} Bench */

const WRITES = 100;

/** @param {Bench} bench @param {ReturnType<typeof office>} place */
async function batches(bench, { w }) {
  const { stage, apply } = await visit(w);
  const samples = [];
  for (let round = 0; round < 5; round++) {
    const id = await stage(`for (let n = 0; n < ${WRITES}; n++) await tools.desk.put.stage({n})`);
    samples.push(await time(async () => assert.equal((await apply(id)).isError, false)));
  }
  const value = median(samples) / WRITES;
  bench.report({ name: "one staged write, synced to the log and sent", value, unit: "ms" });
}

/** @param {Bench} bench @param {ReturnType<typeof office>} place */
async function classifying(bench, { w, desk }) {
  const name = "unannotated tools that classify proposes as reads";
  if (!bench.data) return bench.skip(name, "needs --data");
  const lines = String(
    execFileSync("xz", ["-dc", `${bench.data}/mcp-tools.jsonl.xz`], { maxBuffer: 1 << 26 }),
  );
  const tools = lines
    .trim()
    .split("\n")
    .flatMap((line) => JSON.parse(line).tools);
  desk.offer(tools.map((tool, i) => ({ ...tool, name: `${tool.name}_${i}` })));

  const rows = JSON.parse((await w.cli(["classify", "--json"])).stdout).filter(
    (row) => row.class === "ask",
  );
  const [proposed, held] = ["proposed", "takes"].map(
    (key) => rows.filter((row) => row[key]).length,
  );
  const detail = `${proposed} of ${rows.length}; ${held} more held back as open-ended`;
  bench.report({ name, value: (100 * proposed) / rows.length, unit: "%", detail });
}

/** @param {Bench} bench */
export default async function (bench) {
  const place = office({ after() {} }, { approval: "client" });
  try {
    await batches(bench, place);
    await classifying(bench, place);
  } finally {
    await place.w.end();
  }
}
