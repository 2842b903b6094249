import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { repositoryWorld, USER, works } from "./gits.js";
import { hasProgram, unless } from "./harness.js";

describe("git sees what it sees outside", { concurrency: 2 }, () => {
  test("with LFS", unless(hasProgram("git-lfs"), "git-lfs"), async (t) => {
    const w = repositoryWorld(t);
    w.env.GIT_CONFIG_NOSYSTEM = "1";
    w.sh(`git lfs install; git lfs track '*.bin'; echo one > x.bin; git add -A; git commit -qm lfs
      touch -d yesterday x.bin`);
    const script =
      "git status -s; echo two > x.bin; git commit -qam two; git checkout -q HEAD~; cat x.bin";
    assert.equal(await works((await w.connect()).sh, script), "one\n");
    assert.match(w.sh("git show main:x.bin; git checkout -q main; cat x.bin"), /oid sha256[^]*two/);
  });

  test("with includes, conditions, attributes and filters, and never credentials", async (t) => {
    const w = repositoryWorld(t, { files: { "secret.txt": "plain\n", "dos.txt": "a\r\n" } });
    w.env.GIT_CONFIG_SYSTEM = w.write(`${w.root}/system`, "[core]\nautocrlf = input\n");
    w.write(`${w.home}/.config/git/attributes`, "secret.* filter=rot\n");
    w.write(`${w.home}/.config/git/ignore`, "*.log\n");
    w.write(`${w.home}/work`, "[user]\nemail = work@example.com\n[github]\ntoken = canary\n");
    w.write(`${w.home}/play`, "[user]\nemail = play@example.com\n");
    w.write(`${w.home}/team`, "[status]\nbranch = true\n[http]\nextraHeader = canary\n");
    w.write(
      `${w.home}/.gitconfig`,
      `${USER}[filter "rot"]\nclean = tr a-z n-za-m\nsmudge = tr a-z n-za-m
      [includeIf "gitdir:${w.project}/"]\npath = work\n[includeIf "gitdir:**/play/"]\npath = ~/play
      [url "https://me:canary@example.com/"]\ninsteadOf = x:\n[credential]\nhelper = canary
      [alias]\nst = status -s\nup = !curl -u canary`,
    );
    w.sh(
      "git config include.path ~/team; git add --renormalize .; git commit -qm again; : > x.log",
    );
    const ask = "touch *; git st; git config user.email";
    const { sh } = await w.connect();
    assert.equal(await works(sh, ask), "## main\nwork@example.com\n");
    assert.equal(w.sh(ask), "## main\nwork@example.com\n");
    assert.equal(
      await works(sh, "git init -q play; git -C play config user.email"),
      "play@example.com\n",
    );
    const everything = 'git config -l; cat ~/team "$(dirname $GIT_CONFIG_SYSTEM)"/git*';
    assert.doesNotMatch(await works(sh, everything), /canary/);

    w.write(`${w.home}/work`, "[user]\nemail = later@example.com\n");
    assert.equal(await works(sh, "git config user.email"), "later@example.com\n");
  });

  test("with the user's hooks, and without their signature, which the reply says", async (t) => {
    const w = repositoryWorld(t, { settings: "[core]\nhooksPath = ~/hooks\n" });
    w.write(`${w.home}/hooks/pre-commit`, "#!/bin/sh\necho checked\n", 0o755);
    w.sh("git config commit.gpgSign true");
    const { sh } = await w.connect();
    assert.equal(await works(sh, "git status -s; echo clean"), "clean\n");
    assert.match(await works(sh, "git commit -q --allow-empty -m b"), /checked[^]*not signed/);
  });

  test("in shared, sparse and partial clones, and a bare repository's worktree", async (t) => {
    const w = repositoryWorld(t, { files: { "in/b": "b", "out/c": "c" } });
    w.sh(`git config uploadpack.allowFilter true; cd ..; git clone -q --shared project shared
      git clone -q --sparse --filter=blob:none "file://$PWD/project" partial
      git -C partial sparse-checkout set --sparse-index in
      git clone -q --bare project bare; git -C bare worktree add -q inside`);
    for (const folder of ["shared", "partial", "bare/inside"]) {
      const { sh } = await w.connect({ cwd: `${w.root}/${folder}` });
      const script = "echo 2 > in/b; git status -s; git commit -qam second; git log --format=%s";
      assert.equal(await works(sh, script), " M in/b\nsecond\nfirst\n");
    }
  });
});
