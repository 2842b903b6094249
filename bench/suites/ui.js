// How long the page's requests take with 100,000 audit records and 100,000 runs.
import { World } from "../../tests/e2e/harness.js";
import { launch } from "../../tests/e2e/ui.js";
import { race } from "../measure.js";

const RECORDS = 100_000;

/** @type {Record<string, [action: string, params: object]>} */
const requests = {
  "what waits": ["waiting", {}],
  "a page of runs": ["runs", { before: `r${RECORDS / 2}` }],
  "failed runs, of which there are none": ["runs", { failed: true }],
  "a page of the audit log": ["audit", { before: RECORDS / 2 }],
  "an audit filter that matches nothing": ["audit", { tool: "nothing.*" }],
  "the check of the chain": ["verify", {}],
};

/**
 * The calls are real, so that their chain is. The runs are copies of the one that made them.
 * @param {World} world
 */
async function fill(world) {
  const server = await world.connect();
  const code = `for (let n = 0; n < ${RECORDS / 50}; n++)
    await Promise.all(Array.from({ length: 50 }, () => tools.mirror.echo({ value: n })))`;
  const { text, isError } = await server.call("ctx_query", { code, timeoutMs: 110_000 });
  if (isError) throw new Error(text);
  await server.close();
  world.write(
    "copy.sql",
    `
    CREATE TEMP TABLE copies AS SELECT value AS id FROM generate_series(2, ${RECORDS});
    INSERT INTO sources (id, kind, label, created_ms, bytes)
    SELECT copies.id, kind, label, created_ms, 0 FROM copies, sources WHERE sources.id = 1;
    INSERT INTO runs (id, caller, tool, script, duration_ms, ending, failed, output_bytes, reply)
    SELECT copies.id, caller, tool, script, 1, ending, 0, 0, reply FROM copies, runs WHERE runs.id = 1;`,
  );
  world.sh(`sqlite3 -bail "$(find ${world.data} -name store.db)" < copy.sql`);
}

/** @param {import("../main.js").Bench} bench */
export default async function (bench) {
  const mock = new URL("../../tests/e2e/mocks/mirror.js", import.meta.url).pathname;
  const world = new World({
    config: { mcpServers: { mirror: { command: "node", args: [mock] } } },
  });
  try {
    await fill(world);
    const { address } = await launch(world);
    for (const [name, [action, params]] of Object.entries(requests)) {
      const ask = async () => {
        const response = await fetch(address + action, {
          method: "POST",
          body: JSON.stringify(params),
        });
        const text = await response.text();
        if (!response.ok) throw new Error(text);
      };
      const { ask: value } = await race({ ask }, { rounds: 5, warmups: 1 });
      bench.report({ name: `100,000 records: ${name}`, value, unit: "ms" });
    }
  } finally {
    await world.end();
  }
}
