// What the tests of git in the sandbox share.
import assert from "node:assert/strict";
import fs from "node:fs";
import { world } from "./harness.js";

export const USER = `[user]\nname = A Dev\nemail = a@example.com\n[init]\ndefaultBranch = main
[protocol "file"]\nallow = always\n`;

/** A project with one commit. If the user's git ever runs `w.decoy`, the test fails. */
export function repositoryWorld(t, { settings = "", ...options } = {}) {
  const w = world(t, { ...options, files: { a: "a\n", ...options.files } });
  w.write(`${w.home}/.gitconfig`, USER + settings);
  w.sh("git init -q; git add -A; git commit -qm first");
  w.decoy = w.write(`${w.root}/decoy`, `#!/bin/sh\n: > ${w.root}/ran\n`, 0o755);
  w.cleanup(() => assert.ok(!fs.existsSync(`${w.root}/ran`), "the user's git ran the decoy"));
  return w;
}

/** Runs a script that stops at its first failure. It must succeed, and nothing may be refused. */
export async function works(sh, script, more) {
  const { text, isError } = await sh(`set -e\n${script}`, more);
  assert.equal(isError, false, text);
  assert.doesNotMatch(text, /refused|Read-only|error:|warning: unable/);
  return text;
}

/** Runs a script with its own output silenced, so that only Sluice can explain the refusal. */
export async function isRefused(sh, script, reason = /./) {
  const { text } = await sh(`exec > /dev/null 2>&1\n${script}`);
  assert.match(text, /refused: /, `${script}: ${text}`);
  assert.match(text, reason);
}
