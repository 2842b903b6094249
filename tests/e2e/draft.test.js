import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { world } from "./harness.js";
import { fails, GIT_INIT, succeeds, users } from "./jails.js";

const files = {
  ".gitignore": "build/\n*.log\n",
  "a.txt": "one\ntwo\n",
  "b.txt": "b\n",
  "old/x": "x\n",
  "old/deep/y": "y\n",
};
const SNAPSHOT = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cat {} \\; ";
const snapshot = (w) => w.sh(SNAPSHOT).split("\n").sort().join("\n");
const runOf = (text) => text.match(/ctx_apply\({"id":"(r\d+)"}\)/)[1];

async function start(t, prepare = () => {}) {
  const w = world(t, { files });
  w.sh(GIT_INIT);
  prepare(w);
  const server = await w.connect();
  const draft = (code, more) => server.sh(code, { sandbox: "draft", ...more });
  const apply = (id, more) => server.call("ctx_apply", { id, ...more });
  return { w, draft, apply, ...server };
}

describe("a draft", { concurrency: 2 }, () => {
  for (const [user, become] of Object.entries(users)) {
    test(`holds edits over several runs, then applies them, as ${user}`, async (t) => {
      const { w, draft, apply, call, sh } = await start(t, become);
      const before = snapshot(w);
      const first = await succeeds(
        draft("sed -i s/two/zq81/ a.txt; touch b.txt; mkdir build; touch build/o run.log"),
      );
      assert.match(
        first,
        /draft holds 1 change: M a.txt\nleft out, as ignored by git: 2 files \(build\/o, run.log\)/,
      );
      const second = await succeeds(draft("git status -s; rm -r old; echo n > new.txt"));
      assert.match(second, /^ M a.txt\n.*6 changes: M a.txt, A new.txt, D old\/, /);
      assert.equal(snapshot(w), before);
      assert.equal(await succeeds(sh("cat a.txt")), "one\ntwo\n");

      const source = second.match(/diff in (r\d+)/)[1];
      assert.match((await call("ctx_search", { source, lines: "1-20" })).text, /-two\n.*\+zq81/);
      assert.match((await call("ctx_search", { query: "zq81" })).text, /\+zq81/);

      assert.match(
        await succeeds(apply(runOf(first))),
        /^applied 6 changes.*\nleft out, as ignored by git/,
      );
      assert.deepEqual(fs.readdirSync(w.project), [
        ".git",
        ".gitignore",
        "a.txt",
        "b.txt",
        "new.txt",
      ]);
      assert.equal(w.read("a.txt"), "one\nzq81\n");
      await fails(apply(runOf(second)), /NOT_FOUND/);
      assert.match(await succeeds(draft("test ! -e build")), /draft holds no changes/);
    });
  }

  test("leaves the project as the same script would have without one", async (t) => {
    const script = `chmod +x a.txt; rm b.txt; mkdir b.txt empty; echo in > b.txt/in; ln -s a.txt link
      mv old/deep moved; rm -r old; mkdir old; echo again > old/z; rm -r moved; echo file > moved
      printf 'odd' > "$(printf 'sp ace\\n\\377')"; echo m > ':(magic)'; printf '\\0\\1' > binary; : > nothing`;
    const { w, draft, apply } = await start(t);
    await succeeds(apply(runOf(await succeeds(draft(script)))));
    const plain = world(t, { files });
    plain.sh(script);
    assert.equal(snapshot(w), snapshot(plain));
  });

  test("is discarded without a trace", async (t) => {
    const { w, draft, apply } = await start(t);
    const before = snapshot(w);
    assert.match(
      await succeeds(apply(runOf(await succeeds(draft("rm a.txt"))), { discard: true })),
      /discarded/,
    );
    assert.equal(snapshot(w), before);
    assert.match(await succeeds(draft("cat a.txt")), /^one/);
  });

  test("sees the user's later edits, and is refused whole if they touch its files", async (t) => {
    const { w, draft, apply } = await start(t);
    const id = runOf(
      await succeeds(draft("echo draft > a.txt; echo n > new.txt; cat b.txt; test ! -e later")),
    );
    w.sh("echo saved > b.tmp; mv b.tmp b.txt; echo later > later");
    assert.match(await succeeds(draft("cat b.txt later; echo more >> b.txt")), /^saved\nlater\n/);

    w.write("a.txt", "the user's");
    const before = snapshot(w);
    await fails(apply(id), /^CONFLICT: nothing was applied.* a\.txt\./);
    assert.equal(snapshot(w), before);

    w.write("a.txt", files["a.txt"]);
    await succeeds(apply(id));
    assert.deepEqual(
      ["a.txt", "b.txt"].map((name) => w.read(name)),
      ["draft\n", "saved\nmore\n"],
    );
  });

  test("does not undo the user's edit to a file it only touched, or delete their new one", async (t) => {
    const { w, draft, apply } = await start(t);
    const id = runOf(await succeeds(draft("touch a.txt; rm -r old")));
    w.write("a.txt", "the user's");
    w.write("old/theirs", "canary");
    const text = await succeeds(draft("true"));
    assert.doesNotMatch(text, /a\.txt/);
    await fails(apply(id), /CONFLICT.* old\/theirs/);
    w.sh("rm old/theirs");
    await succeeds(apply(id));
    assert.equal(w.read("a.txt"), "the user's");
  });

  test("cannot be applied during a run, and notices an edit made during one", async (t) => {
    const { w, draft, apply, call } = await start(t);
    const job = await succeeds(
      draft("echo draft > a.txt; echo ready; sleep 600", { background: true }),
    );
    const [id] = job.match(/r\d+/);
    await call("ctx_job", { id, until: "ready", waitMs: 50_000 });
    assert.match(await succeeds(draft("echo also > b.txt; cat a.txt")), /^draft\n/);
    await fails(apply(id), /CONFLICT: .*still going/);
    w.write("a.txt", "the user's");
    await call("ctx_job", { id, stop: true });
    await fails(apply(id), /CONFLICT: .*newer edits to a\.txt/);
  });

  test("outlasts the server, and an interrupted apply can be finished", async (t) => {
    const { w, draft, close } = await start(t, users["an ordinary user"]);
    const id = runOf(
      await succeeds(draft("echo 1 > a.txt; echo 2 > old/x; rm b.txt; mkdir b.txt")),
    );
    await close();
    fs.chmodSync(`${w.project}/old`, 0o555);
    const stopped = await w.cli(["apply", id]);
    assert.match(stopped.stdout + stopped.stderr, /only part .* old\/x: Permission denied/);
    fs.chmodSync(`${w.project}/old`, 0o755);
    assert.match((await w.cli(["apply", id])).stdout, /^applied 3 changes/);
    assert.deepEqual(
      [w.read("a.txt"), w.read("old/x"), fs.readdirSync(`${w.project}/b.txt`)],
      ["1\n", "2\n", []],
    );
  });

  test("never writes through, nor brings over protected or special files", async (t) => {
    const { w, draft, apply } = await start(t, (made) =>
      made.configure({ sandbox: { write: [`${made.project}/old`] } }),
    );
    await fails(draft("touch .git/hooks/x"), /Read-only/);
    const text = await succeeds(
      draft("echo 2 > old/x; echo {} > .mcp.json; mkfifo pipe; chmod u+s,a+x a.txt"),
    );
    assert.match(text, /left out, as protected or special: 2 files \(\.mcp\.json, pipe\)/);
    assert.equal(w.read("old/x"), "x\n");
    await succeeds(apply(runOf(text)));
    assert.equal(fs.existsSync(`${w.project}/.mcp.json`), false);
    assert.equal(fs.statSync(`${w.project}/a.txt`).mode & 0o7000, 0);
  });

  test("outlasts a purge, which empties the caches under a running server", async (t) => {
    const { w, sh, draft } = await start(t);
    const id = runOf(await succeeds(draft("echo draft > a.txt")));
    await succeeds(sh("mkdir ~/.cache/d; touch ~/.cache/d/old ~/.npm/old; chmod 500 ~/.cache/d"));
    assert.match((await w.cli(["purge"])).stdout, new RegExp(`caches[^]*--discard ${id}\\b`));
    assert.equal(
      await succeeds(sh("touch ~/.cache/new; cd; find .cache .npm -type f")),
      ".cache/new\n",
    );
    assert.equal((await w.cli(["apply", id])).status, 0);
    assert.equal(w.read("a.txt"), "draft\n");
  });

  test("of a newer version is left untouched", async (t) => {
    const { w, draft, apply } = await start(t);
    const id = runOf(await succeeds(draft("echo draft > a.txt")));
    const manifest = w.sh(`ls ${w.data}/projects/*/drafts/*/draft.json`).trim();
    const [ours, newer] = [w.read(manifest), '{"version": 99}'];
    w.write(manifest, newer);
    await fails(apply(id), /^STORE_ERROR: .*draft\.json was written by a newer Sluice/);
    assert.match(await succeeds(draft("cat a.txt")), /^one/);
    assert.equal(w.read(manifest), newer);
    w.write(manifest, ours);
    await succeeds(apply(id));
  });

  test("explains the rename that a copy-on-write view cannot do", async (t) => {
    const { run, draft } = await start(t);
    await fails(
      run("python", "import os; os.rename('old', 'new')", { sandbox: "draft" }),
      /cross-device[^]*use mv/,
    );
    await succeeds(draft("mv old new"));
  });
});
