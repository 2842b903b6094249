// A script reads a real MCP server's data and stages a write for each record that needs one. You then
// approve the batch once, and Sluice sends it, once. Everything happens in a scratch home.
//
// Usage: node examples/staged-batch.js      Run it in a terminal, since it asks you to approve.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const script = `
const { entities } = await tools.memory.read_graph();
const stale = entities.filter((service) => service.observations.includes("runs on Node 16"));
for (const { name } of stale) {
  await tools.memory.add_observations.stage({ observations: [{ entityName: name, contents: ["upgrade due"] }] });
}
return \`\${stale.length} of \${entities.length} services are on Node 16\`;`;

/** @param {string} file */
const inRepository = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));

const home = fs.mkdtempSync(path.join(os.tmpdir(), "sluice-example-"));
const memory = path.join(home, "memory.jsonl");
const services = Array.from({ length: 200 }, (_, i) => ({
  type: "entity",
  name: `service-${i}`,
  entityType: "service",
  observations: [`runs on Node ${i % 70 ? 22 : 16}`],
}));
fs.writeFileSync(memory, services.map((service) => JSON.stringify(service)).join("\n"));

/** @param {string[]} args */
function sluice(...args) {
  console.log(`\n$ sluice ${args.join(" ")}`);
  const env = { PATH: process.env.PATH, HOME: home };
  spawnSync(process.env.SLUICE ?? inRepository("build/sluice"), args, {
    cwd: home,
    env,
    stdio: "inherit",
  });
}

try {
  const server = inRepository("node_modules/@modelcontextprotocol/server-memory/dist/index.js");
  sluice("add", "memory", "--env", `MEMORY_FILE_PATH=${memory}`, "--", process.execPath, server);
  sluice("query", script);
  sluice("apply", "r1"); // This only leaves the request waiting.
  sluice("approve");
  sluice("apply", "r1");
  sluice("apply", "r1"); // This sends nothing.
  sluice("audit", "--outcome", "sending");
  sluice("audit", "verify");
} finally {
  fs.rmSync(home, { recursive: true, force: true });
}
