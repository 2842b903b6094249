// Files that Sluice keeps are cut short or have a bit flipped. An answer must then be the one that
// it would have been, or own up; and nothing may crash, or be sent a second time.
import assert from "node:assert/strict";
import fs from "node:fs";
import { office, visit } from "../e2e/office.js";

const OWNS_UP = /damage|malformed|STORE_ERROR|CONFLICT: record/i;

/** Without ages, and without the types of results, which are learnt from use and may be learnt anew. */
const steady = (text) => text.replace(/\([^()]*(ago|now)\)| => Promise<.*/g, "");

/** Returns what it did. Half of the flips are in what is not padding. */
function damage(file, random) {
  const bytes = fs.readFileSync(file);
  let at = random(bytes.length);
  if (random(3) === 0) {
    fs.truncateSync(file, at);
    return `cut ${file} to ${at} B`;
  }
  if (random(2)) while (at > 0 && !bytes[at]) at--;
  const bit = random(8);
  const fd = fs.openSync(file, "r+");
  fs.writeSync(fd, Uint8Array.of(bytes[at] ^ (1 << bit)), 0, 1, at);
  fs.closeSync(fd);
  return `flipped bit ${bit} at ${at} in ${file}`;
}

const filesUnder = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .map((name) => `${folder}/${name}`)
    .filter((file) => fs.lstatSync(file).isFile() && fs.statSync(file).size > 0);

/** Under running servers: an output that one of them has stored, and the catalog that all use. */
export async function damageInUse(w, servers, random) {
  const anyServer = () => servers[random(servers.length)];
  const { text } = await anyServer().sh("seq 100000 199999");
  const source = text.match(/"source":"(r\d+)"/)?.[1] ?? assert.fail(text);
  const done = damage(w.sh(`ls '${w.data}'/projects/*/sources/*${source.slice(1)}`).trim(), random);
  const found = await anyServer().call("ctx_search", { source, grep: "^1\\d{5}$" });
  assert.match(found.text, OWNS_UP, done);
  assert.equal((await w.cli(["purge", source])).status, 0);

  const signatures = async () => steady((await w.cli(["tools", "put"])).stdout);
  const before = await signatures();
  const catalog = w.sh(`ls '${w.data}'/catalogs/${"?".repeat(64)}`).trim();
  const harm = damage(catalog, random);
  assert.equal(await signatures(), before, harm);
}

/** Stores one of everything. Returns the commands that read it all back. */
async function stock(w) {
  w.write(".sluice.json", '{"sandbox": {"env": ["GREETING=hello"]}}');
  await w.cli(["trust", "--yes"]);
  await w.cli(["classify", "--allow", "desk.put"]);
  const server = await visit(w);
  const idIn = ({ text }) => text.match(/"(?:source|id)":"(r\d+)"/)[1];
  const short = idIn(await server.sh("seq -f 'short %g' 2500"));
  const long = idIn(await server.sh("seq -f 'long %g' 20000"));
  await server.call("ctx_index", { content: "Widgets are connected. ".repeat(40), source: "note" });
  await server.call("ctx_search", { query: "widget" });
  await server.query('await ctx.save("kept", "abc".repeat(500))');
  const batch = await server.stage("for (const n of [1, 2]) await tools.desk.put.stage({n})");
  await server.apply(batch);
  const draft = idIn(await server.sh("seq 300 > drafted", { sandbox: "draft" }));
  await server.close();

  const digest = (text) => `[...${text}].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) | 0, 0)`;
  return [
    ["audit", "verify"],
    ["query", digest(`await ctx.read("${short}")`)],
    ["query", digest(`await ctx.read("${long}")`)],
    ["query", digest('await ctx.load("kept")')],
    ["search", "--source", "note", "connecting"],
    ["tools", "put"],
    ["apply", batch],
    ["apply", draft],
    ["exec", "sh", "echo $GREETING"],
  ];
}

/** With no server running: any file at all. Returns how many of the trials Sluice remarked on. */
export async function damageAtRest(trials, random) {
  const { w, desk } = office({ after() {} });
  const commands = await stock(w);
  w.sh(`cp -a '${w.data}' ../sound`);
  const restore = () => w.sh(`rm -rf drafted '${w.data}'; cp -a ../sound '${w.data}'`);
  const answerTo = async (command) => {
    const { status, stdout, stderr } = await w.cli(command);
    assert.ok(status === 0 || status === 1, `${command} crashed`);
    return steady(stdout + stderr);
  };
  const expected = [];
  for (const command of commands) expected.push(await answerTo(command));
  assert.doesNotMatch(expected.join("\n"), OWNS_UP);
  const drafted = w.read("drafted");

  let noticed = 0;
  for (let trial = 0; trial < trials; trial++) {
    restore();
    const files = filesUnder(w.data);
    const file = files[trial % files.length];
    const done = damage(file, random);
    let isKnown = false;
    for (const [index, command] of commands.entries()) {
      const answer = await answerTo(command);
      if (OWNS_UP.test(answer)) isKnown = true;
      else assert.equal(answer, expected[index], `${done}; ${command}:\n${answer}`);
    }
    if (fs.existsSync(`${w.project}/drafted`)) assert.ok(w.read("drafted") === drafted, done);
    assert.equal(desk.calls().length, 2, `${done}, and a write was repeated`);
    noticed += isKnown;
  }
  await w.end();
  return noticed;
}
