// Every server applies a draft at the same moment, while the user edits one of the files.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const FILES_EACH = 25;
const SECTIONS = 4;
const NOTES = "race/notes";

/** Far enough apart for edits of two sections to merge. The user adds to the end. */
const BLANK_NOTES = Array.from(
  { length: SECTIONS },
  (_, section) => `section ${section}\n${[..."abcdefgh"].map((x) => `${x}${section}\n`).join("")}`,
).join("");

const filesOf = (index) => Array.from({ length: FILES_EACH }, (_, k) => `file-${index}-${k}`);

/** Has a server rewrite files of its own and, in two cases of three, add a line to the notes. */
async function draft(server, index, random) {
  const section = random(3) ? random(SECTIONS) : undefined;
  const line = section === undefined ? undefined : `draft ${index}`;
  const code = `for name in ${filesOf(index).join(" ")}; do echo "new $name" > race/$name; done
    ${line ? `sed -i '/^section ${section}$/a ${line}' ${NOTES}` : ""}`;
  const { text } = await server.sh(code, { sandbox: "draft" });
  const id = text.match(/ctx_apply\(\{"id":"(r\d+)"/)?.[1] ?? assert.fail(text);
  return { server, id, line, files: filesOf(index) };
}

async function apply({ server, id, line }) {
  const { text, isError } = await server.call("ctx_apply", { id });
  if (!isError) return true;
  assert.ok(line && text.startsWith("CONFLICT"), text);
  assert.ok(!(await server.call("ctx_apply", { id, discard: true })).isError, "it was not kept");
  return false;
}

/** Returns how many drafts were applied, and how many edits the user made meanwhile. */
export async function raceApplies(w, servers, random) {
  const names = servers.flatMap((_, index) => filesOf(index));
  for (const name of names) w.write(`race/${name}`, `old ${name}\n`);
  w.write(NOTES, BLANK_NOTES);
  const drafts = await Promise.all(servers.map((server, index) => draft(server, index, random)));

  const edits = [];
  let isOver = false;
  const edit = async (count) => {
    while (edits.length < count && !isOver) {
      await sleep(random(15));
      edits.push(`user ${edits.length}`);
      fs.appendFileSync(`${w.project}/${NOTES}`, `${edits.at(-1)}\n`);
    }
  };
  const applying = Promise.all(drafts.map(apply)).finally(() => (isOver = true));
  const [applied] = await Promise.all([applying, edit(random(20))]);

  const lines = w.read(NOTES).split("\n");
  const starting = (word) => lines.filter((line) => line.startsWith(word));
  assert.deepEqual(starting("user"), edits, "an edit of the user's was lost");
  assert.deepEqual(
    starting("draft").sort(),
    drafts.flatMap(({ line }, index) => (line && applied[index] ? [line] : [])),
    "the notes do not hold just the drafts that were applied",
  );
  assert.equal(lines.filter((line) => !/^(user|draft)/.test(line)).join("\n"), BLANK_NOTES);
  drafts.forEach(({ files }, index) => {
    for (const name of files)
      assert.equal(w.read(`race/${name}`), `${applied[index] ? "new" : "old"} ${name}\n`);
  });
  assert.deepEqual(fs.readdirSync(`${w.project}/race`).sort(), [...names, "notes"].sort());
  return { applied: applied.filter(Boolean).length, edits: edits.length };
}
