// Whole tasks, each done with a host's own tools and with a script. The steps are fixed, not chosen
// by a live model. `answer` is worked out here, apart from either.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { repository } from "../tests/e2e/harness.js";

/**
 * @typedef {[tool: string, args: Record<string, unknown>]} Step
 * @typedef {object} Task
 * @property {string} name
 * @property {string} answer what a script's replies must hold
 * @property {Step[][]} direct round trips with the host's tools; each may make several calls
 * @property {string[]} [evidence] what their replies must hold, if the model works the answer out
 * @property {{language: string, code: string}} [script]
 * @property {string} [search] for when the script's reply lacks the answer
 * @property {{find: string, code: string}} [brokered] a script that calls the upstream "files"
 */

const FAILING = 211;
const TESTS = `import test from "node:test"; import assert from "node:assert";
for (let i = 0; i < 400; i++)
  test("rounds amount " + i, () => assert.equal(Math.round(i + 0.25), i === ${FAILING} ? -1 : i));`;

/**
 * Fills the project and returns the tasks.
 * @param {import("../tests/e2e/harness.js").World} w
 * @param {string} data
 * @returns {Task[]}
 */
export function layOutTasks(w, data) {
  w.sh(`git clone -q "${repository}" .`);
  /** @type {(name: string) => any[]} */
  const unpack = (name) =>
    String(execFileSync("xz", ["-dc", path.join(data, name)], { maxBuffer: 1 << 30 }))
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));

  const builds = unpack("build-logs.jsonl.xz");
  const build = builds.find(({ log }) => log.length > 200_000);
  w.write("build.log", build.log);
  const allLogs = builds.map(({ log }) => log).join("\n");
  w.write("all.log", allLogs);
  w.write("amounts.test.mjs", TESTS);

  const servers = unpack("mcp-tools.jsonl.xz");
  const tools = servers.flatMap(({ server, tools }) => tools.map((tool) => ({ server, ...tool })));
  const result = tools.filter((_, i) => JSON.stringify(tools.slice(0, i)).length < 200_000);
  const resultFile = w.write("result.json", JSON.stringify(result));
  const pages = servers.slice(0, 20).map(({ tools }, i) => {
    const next = i < 19 ? `${w.project}/pages/${i + 1}.json` : null;
    return w.write(`pages/${i}.json`, JSON.stringify({ tools, next }));
  });

  const sources = w.sh("ls src/store/*.c").trimEnd().split("\n");
  /** @type {(file: string) => number} */
  const branches = (file) => w.read(file).match(/\b(if|for|while|case)\b/g)?.length ?? 0;
  const branchiest = [...sources].sort((a, b) => branches(b) - branches(a))[0];
  const changes = w.sh("git log --format= --name-only").split("\n").filter(Boolean);
  /** @type {(file: string) => number} */
  const timesChanged = (file) => changes.filter((name) => name === file).length;
  const mostChanges = Math.max(...changes.map(timesChanged));
  const notFound = allLogs.split("\n").filter((line) => line.includes("command not found")).length;
  const required = result.filter((tool) => tool.inputSchema?.required?.length > 2).length;
  const paged = servers.slice(0, 20).reduce((sum, { tools }) => sum + tools.length, 0);

  /** @type {(name: string, command: string, answer: string, search?: string) => Task} */
  const sameCommand = (name, command, answer, search) => ({
    name,
    answer,
    search,
    direct: [[["Bash", { command }]]],
    script: { language: "shell", code: command },
  });
  /** @type {(file: string) => Step} */
  const readUpstream = (file) => ["read_text_file", { path: file }];
  const READ = `const read = async (path) => { const r = await tools.files.read_text_file({path});
    return typeof r.content === "string" ? JSON.parse(r.content) : r };`;

  return [
    {
      name: "branchiest file of a folder",
      answer: `${branches(branchiest)} ${branchiest}`,
      direct: [
        [["Bash", { command: "ls src/store/*.c" }]],
        sources.map((file) => ["Read", { file }]),
      ],
      evidence: [w.read(branchiest).slice(-200)],
      script: {
        language: "shell",
        code: String.raw`for f in src/store/*.c; do echo $(grep -owE 'if|for|while|case' $f | wc -l) $f; done | sort -rn | head -1`,
      },
    },
    sameCommand(
      "where a function is defined",
      "grep -rn '^size_t text_cut' src",
      "src/base/text.c",
    ),
    sameCommand("one short file", "cat LICENSE", "MIT License"),
    {
      name: "most changed file in a history",
      answer: `${mostChanges} `,
      direct: [[["Bash", { command: "git log --format= --name-only" }]]],
      evidence: [changes.join("\n")],
      script: {
        language: "shell",
        code: "git log --format= --name-only | sort | uniq -c | sort -rn | head -1",
      },
    },
    sameCommand("a count in a large log", "grep -ac 'command not found' all.log", String(notFound)),
    sameCommand("why a CI build failed", "cat build.log; exit 1", build.cause[0], "error failed"),
    sameCommand(
      "the failing test of 400",
      "node --test amounts.test.mjs",
      `${FAILING} == -1`,
      "AssertionError",
    ),
    {
      name: "a count in a 200 KB JSON file",
      answer: String(required),
      direct: [[["Read", { file: "result.json" }]]],
      evidence: [w.read("result.json")],
      script: {
        language: "javascript",
        code: `console.log(JSON.parse(require("fs").readFileSync("result.json")).filter(t => t.inputSchema?.required?.length > 2).length)`,
      },
    },
    {
      name: "a count in a 200 KB upstream result",
      answer: String(required),
      direct: [[readUpstream(resultFile)]],
      evidence: [w.read("result.json")],
      brokered: {
        find: "read text file",
        code: `${READ} return (await read("${resultFile}")).filter(t => t.inputSchema?.required?.length > 2).length`,
      },
    },
    {
      name: "a chain of 20 upstream calls",
      answer: String(paged),
      direct: pages.map((page) => [readUpstream(page)]),
      evidence: pages.map((page) => fs.readFileSync(page, "utf8")),
      brokered: {
        find: "read text file",
        code: `${READ} let n = 0; for (let at = "${pages[0]}"; at; ) { const page = await read(at); n += page.tools.length; at = page.next } return n`,
      },
    },
    {
      name: "one small upstream call",
      answer: "MIT License",
      direct: [[readUpstream(`${w.project}/LICENSE`)]],
      brokered: {
        find: "read text file",
        code: `return tools.files.read_text_file({path: "${w.project}/LICENSE"})`,
      },
    },
  ];
}
