import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { inEra, world } from "./harness.js";

function repositoryWorld(t) {
  const w = world(t, { files: { "sub/file": "", "../other/file": "" } });
  w.sh(`git init -q -b main; git add .; git -c user.name=t -c user.email=t@example.com commit -qm a
    git worktree add -q -b side "../work tree"`);
  return Object.assign(w, { other: `${w.root}/other`, worktree: `${w.root}/work tree` });
}

for (const era of ["legacy", "modern"]) {
  test(
    `${era}: the flag, then the host's variable, the roots and the working folder`,
    inEra(era),
    async (t) => {
      const w = repositoryWorld(t);
      const roots = () => [w.worktree];
      const env = { CLAUDE_PROJECT_DIR: w.other };
      for (const [options, expected] of [
        [{ args: ["--project", "sub"], env, roots }, `${w.project}/sub`],
        [{ env, roots }, w.other],
        [{ roots }, w.worktree],
        [{ roots: () => [w.other, w.project] }, w.project],
        [{ roots: () => [] }, w.project],
        [{ cwd: `${w.project}/sub` }, `${w.project}/sub`],
      ]) {
        const { sh } = await w.connect({ era, ...options });
        assert.equal((await sh("pwd")).text, `${expected}\n`);
      }
    },
  );
}

test("follows the client into a worktree, even past the host's variable", async (t) => {
  const w = repositoryWorld(t);
  let root = w.project;
  const env = { CLAUDE_PROJECT_DIR: w.project };
  const { sh, client } = await w.connect({ env, roots: () => [root] });
  const where = async () => (await sh("pwd; git branch --show-current")).text;
  assert.equal(await where(), `${w.project}\nmain\n`);
  root = w.worktree;
  await client.sendRootsListChanged();
  assert.equal(await where(), `${w.worktree}\nside\n`);
});

for (const [era, fault, roots] of [
  ["legacy", "the client answered with an error: .*no window", () => assert.fail("no window")],
  ["legacy", "it names no folder that is here", () => ["/absent/folder"]],
  ["modern", "it names no folder that is here", () => ["/absent/folder"]],
]) {
  test(`${era}: says once where scripts run if ${fault}`, inEra(era), async (t) => {
    const w = world(t);
    const { sh } = await w.connect({ era, roots });
    const note = `the project is taken to be ${w.project}, .*\\(${fault}\\); .*--project`;
    assert.match((await sh("echo ran")).text, new RegExp(`^ran\n${note}$`));
    assert.equal((await sh("pwd")).text, `${w.project}\n`);
  });
}

test("stays where it was, and says so, if the client's new root cannot be used", async (t) => {
  const w = repositoryWorld(t);
  let root = w.worktree;
  const { sh, client } = await w.connect({ roots: () => [root] });
  assert.equal((await sh("pwd")).text, `${w.worktree}\n`);
  root = `${w.root}/absent`;
  await client.sendRootsListChanged();
  assert.ok(
    (await sh("pwd")).text.startsWith(`${w.worktree}\nthe project is taken to be ${w.worktree},`),
  );
});

test("a subfolder shares its repository's store, and another project does not", async (t) => {
  const w = repositoryWorld(t);
  await w.cli(["exec", "sh", "echo hidden treasure"]);
  const search = async (cwd) => (await w.cli(["search", "treasure"], { cwd })).stdout;
  assert.match(await search(`${w.project}/sub`), /hidden treasure/);
  assert.doesNotMatch(await search(w.other), /hidden treasure/);
});

test("a project that is not there is named", async (t) => {
  const w = repositoryWorld(t);
  const started = await w.cli(["serve", "--project", "absent"]);
  assert.match(started.stderr, /^sluice: NOT_FOUND: cannot use absent as the project/);

  const { sh } = await w.connect({ env: { CLAUDE_PROJECT_DIR: `${w.root}/later` } });
  assert.match((await sh("pwd")).text, /^NOT_FOUND: cannot use .*later/);
  fs.mkdirSync(`${w.root}/later`);
  assert.equal((await sh("pwd")).text, `${w.root}/later\n`);
});
