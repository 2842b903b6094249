import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { connect, runOf, snapshot } from "./drafts.js";
import { world } from "./harness.js";
import { fails, succeeds } from "./jails.js";

const LINES = "1\n2\n3\n4\n5\n6\n7\n";
const crlf = (text) => text.replaceAll("\n", "\r\n");
const modeOf = (w, name) => fs.statSync(`${w.project}/${name}`).mode & 0o777;

/** Drafts one script, then runs the other as the user. The project is no repository. */
async function diverge(t, content, drafted, saved) {
  const w = world(t, { files: { f: content } });
  w.sh("chmod 644 f");
  const session = await connect(w);
  const id = runOf(await succeeds(session.draft(`${drafted}; echo new > other`)));
  w.sh(saved);
  return { id, ...session };
}

describe("a draft and the user's newer edits", { concurrency: 2 }, () => {
  const BOTH = "a\n2\n3\n4\n5\n6\nz\n";
  const merges = {
    "other lines": [LINES, "sed -i s/1/a/ f", "sed -i s/7/z/ f", BOTH],
    "CRLF lines": [crlf(LINES), "sed -i s/1/a/ f", "sed -i s/7/z/ f", crlf(BOTH)],
    "a BOM and no last newline": [
      `\ufeff${LINES.trim()}`,
      "sed -i s/1/a/ f",
      "sed -i s/7/z/ f",
      `\ufeff${BOTH.trim()}`,
    ],
    "one change on both sides": [LINES, "sed -i s/1/a/ f", "sed -i 's/1/a/; s/7/z/' f", BOTH],
    "a drafted mode": ["\0a", "chmod +x f", "printf '\\0b' > f", "\0b", 0o755],
    "a saved mode": ["\0a", "printf '\\0b' > f", "chmod 600 f", "\0b", 0o600],
    "both modes": [LINES, "chmod u+x f", "chmod o-r f", LINES, 0o740],
  };
  for (const [what, [content, drafted, saved, merged, mode = 0o644]] of Object.entries(merges)) {
    test(`merge: ${what}`, async (t) => {
      const { w, id, apply } = await diverge(t, content, drafted, saved);
      assert.match(await succeeds(apply(id)), /^applied 2 changes.*\nmerged with .*: f$/);
      assert.deepEqual([w.read("f"), modeOf(w, "f"), w.read("other")], [merged, mode, "new\n"]);
    });
  }

  const conflicts = {
    "overlapping lines": [LINES, "sed -i s/1/a/ f", "sed -i s/1/b/ f"],
    binary: [`${LINES}\0`, "sed -i s/1/a/ f", "sed -i s/7/z/ f"],
    "deleted in the project": [LINES, "echo 8 >> f", "rm f"],
    "deleted in the draft": [LINES, "rm f", "echo 8 >> f"],
    "added by both": [LINES, "true", "echo mine > other"],
    "a link or folder": [LINES, "echo 8 >> f", "rm f; ln -s elsewhere f"],
    "too large to merge": [LINES.repeat(700_000), "sed -i 1d f", "echo 8 >> f"],
    "the draft's copy of the original is damaged": [
      LINES,
      "sed -i s/1/a/ f",
      "sed -i s/7/z/ f ~/.local/share/sluice/projects/*/drafts/*/bases/*",
    ],
    "the draft's copy of the original is missing": [
      LINES,
      "sed -i s/1/a/ f",
      "sed -i s/7/z/ f; rm ~/.local/share/sluice/projects/*/drafts/*/bases/*",
    ],
  };
  for (const [reason, [content, drafted, saved]] of Object.entries(conflicts)) {
    test(`conflict: ${reason}`, async (t) => {
      const { w, id, apply, draft } = await diverge(t, content, drafted, saved);
      const state = () => w.sh("ls -lA --full-time; cat * | cksum");
      const before = state();
      const named = `(f|other) \\(${reason}\\)`;
      await fails(apply(id), new RegExp(`^CONFLICT: nothing was applied.* ${named}.*is kept`));
      assert.equal(state(), before);
      assert.match(await succeeds(draft("true")), new RegExp(`\nconflicts with .*: ${named}\n`));
    });
  }

  test("need no merge where they are the same", async (t) => {
    const script = "rm f; mkdir d; printf '\\0' > d/g";
    const { w, id, apply } = await diverge(t, LINES, script, `${script}; echo new > other`);
    const before = snapshot(w);
    assert.doesNotMatch(await succeeds(apply(id)), /merged/);
    assert.equal(snapshot(w), before);
  });

  test("are told apart in the diff, and a conflict can be settled in the draft", async (t) => {
    const { w, id, apply, draft, call } = await diverge(
      t,
      LINES,
      "sed -i s/1/a/ f",
      "sed -i 's/1/b/; s/7/saved/' f",
    );
    await fails(apply(id), /overlapping/);
    const [, source] = (await succeeds(draft("sed -i 's/a/b/; s/4/d/' f"))).match(/diff in (r\d+)/);
    const { text } = await call("ctx_search", { source, lines: "1-30" });
    assert.match(text, /to be merged[^]*-4\n.*\+d/);
    assert.doesNotMatch(text, /saved/);
    await succeeds(apply(id));
    assert.equal(w.read("f"), "b\n2\n3\nd\n5\n6\nsaved\n");
  });

  test("merge from the text that the draft first took, though it changed it only later", async (t) => {
    const { w, id, apply, draft } = await diverge(t, LINES, "touch f", "sed -i s/7/z/ f");
    await succeeds(draft("sed -i s/1/a/ f"));
    await succeeds(apply(id));
    assert.equal(w.read("f"), BOTH);
  });
});
