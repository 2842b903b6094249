// Real calls to a real server, through the official MCP client. Every byte is counted by a script
// or by this file; nothing is estimated. It runs in a scratch home and a scratch project.
import fs from "node:fs";
import { World, repository } from "../tests/e2e/harness.js";
import { official } from "../tests/e2e/office.js";

const MOST_COMPLEX = String.raw`
const fs = require("fs"), path = require("path");
const walk = (folder) => fs.readdirSync(folder, { withFileTypes: true })
  .flatMap((entry) => (entry.isDirectory() ? walk : (file) => [file])(path.join(folder, entry.name)));
const scores = walk("eslint").filter((file) => file.endsWith(".js")).map((file) => {
  const branches = fs.readFileSync(file, "utf8").match(/\b(if|for|while|case|catch)\b|&&|\|\|/g);
  return [branches?.length ?? 0, file];
});
for (const [score, file] of scores.sort((a, b) => b[0] - a[0]).slice(0, 10)) console.log(score, file);`;

const COSTLIEST_TEAMS = `
const [{ entities: services }, { content: csv }] = await Promise.all([
  tools.memory.read_graph(),
  tools.files.read_text_file({ path: "incidents.csv" }),
]);
const teamOf = new Map(services.map(({ name, observations }) => [name, observations[0]]));
const minutes = {};
for (const row of csv.split("\\n").slice(1)) {
  const [, service, lost] = row.split(",");
  minutes[teamOf.get(service)] = (minutes[teamOf.get(service)] ?? 0) + Number(lost);
}
const ranked = Object.entries(minutes).sort((a, b) => b[1] - a[1]);
for (const [team, total] of ranked.slice(0, 3)) console.log(team, "lost", total, "minutes");`;

const UNITS = 150;
const MAKEFILE = `all: ${Array.from({ length: UNITS }, (_, i) => `unit${i}.o`).join(" ")}
%.o: %.c
\tcc -Wall -Wextra -c $< -o $@
`;

/** @param {number} i */
const unit = (i) =>
  `int unit${i}(int unused)\n{\n    int spare;\n    return ${i === 97 ? "frame_cuont" : i};\n}\n`;

/** @param {string} text */
const bytesOf = (text) => Buffer.byteLength(text);

/**
 * @param {string} title
 * @param {number} bytesRead
 * @param {string} reply
 */
function show(title, bytesRead, reply) {
  const lines = reply.trimEnd().split("\n");
  if (lines.length > 16)
    lines.splice(6, lines.length - 14, `(${lines.length - 14} more lines of the reply)`);
  console.log(`\n${title}\n${lines.map((line) => `  | ${line.slice(0, 110)}`).join("\n")}`);
  const [read, returned] = [bytesRead, bytesOf(reply)].map((n) => n.toLocaleString("en"));
  console.log(`  ${read} B read, ${returned} B returned`);
}

/**
 * @param {{text: string, isError: boolean}} reply
 * @param {RegExp} expected
 */
function expect({ text }, expected) {
  if (!expected.test(text)) throw new Error(`the demo got an unexpected reply:\n${text}`);
  return text;
}

/** @param {World} w */
async function sourceTree(w) {
  fs.cpSync(`${repository}node_modules/eslint/lib`, `${w.project}/eslint`, { recursive: true });
  const treeBytes = Number(w.sh("find eslint -name '*.js' -exec cat {} + | wc -c"));
  const { run, sh } = await w.connect();

  const complex = expect(await run("javascript", MOST_COMPLEX), /^(\d+ eslint\S+\n){10}$/);
  show("The ten most complex files in ESLint's source (Node)", treeBytes, complex);
  const count = expect(await sh("grep -r --include='*.js' TODO eslint | wc -l"), /^\d+\n$/);
  show("Its TODO lines (shell)", treeBytes, count);
}

/** @param {World} w */
async function failingBuild(w) {
  w.write("build/Makefile", MAKEFILE);
  for (let i = 0; i < UNITS; i++) w.write(`build/unit${i}.c`, unit(i));
  const { sh, call } = await w.connect();

  const preview = expect(await sh("make -k", { cwd: "build" }), /exit 2\nctx_search/);
  const [, source] = preview.match(/"source":"(r\d+)"/);
  const logBytes = Number((await sh('wc -c < "$CTX_FILE"', { file: source })).text);
  show(`A build of ${UNITS} files that fails`, logBytes, preview);
  const found = expect(await call("ctx_search", { source, query: "undeclared" }), /frame_cuont/);
  show(`ctx_search({"source":"${source}","query":"undeclared"})`, logBytes, found);
}

/** @param {World} w */
async function twoServers(w) {
  const teams = ["billing", "search", "identity", "mobile", "storage", "growth", "platform"];
  const services = Array.from({ length: 300 }, (_, i) =>
    JSON.stringify({
      type: "entity",
      name: `service-${i}`,
      entityType: "service",
      observations: [teams[i % 7]],
    }),
  ).join("\n");
  const rows = Array.from(
    { length: 20_000 },
    (_, i) => `INC-${i},service-${(i * i) % 300},${1 + (i % 47)}`,
  );
  const incidents = ["id,service,minutes", ...rows].join("\n");
  w.write("incidents.csv", incidents);

  const memory = {
    ...official("memory"),
    env: { MEMORY_FILE_PATH: w.write("../graph.jsonl", services) },
  };
  w.configure({ mcpServers: { memory, files: official("filesystem", w.project) } });
  const { call } = await w.connect();
  const reply = await call("ctx_query", { code: COSTLIEST_TEAMS });
  const ranking = expect(reply, /^(\w+ lost \d+ minutes\n){3}$/);
  show(
    "Incidents from server-filesystem, joined to owners in server-memory",
    bytesOf(services + incidents),
    ranking,
  );
}

const w = new World();
try {
  await sourceTree(w);
  await failingBuild(w);
  await twoServers(w);
} finally {
  await w.end();
}
