// The released versions of Sluice, built from the repository's history and kept in .deps.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { repository } from "../e2e/harness.js";

/** A new release is a new row. */
export const releases = [{ version: "0.1.0", commit: "ca10af6" }];

/** False in a shallow clone, or a copy with no history. */
export const isInHistory = ({ commit }) =>
  spawnSync("git", ["-C", repository, "cat-file", "-e", `${commit}^{commit}`]).status === 0;

const BUILD = `
  git -C "$repository" archive "$commit" | tar -x
  ln -s "$repository/.deps" .deps
  cmake -S . -B build
  cmake --build build --target sluice -j "$(nproc)"
  mv build/sluice "$program"`;

/** The path of that release's program. */
export function programOf({ commit }) {
  const folder = path.join(repository, ".deps/releases", commit);
  const program = path.join(folder, "sluice");
  if (fs.existsSync(program)) return program;

  fs.mkdirSync(folder, { recursive: true });
  const cwd = fs.mkdtempSync(path.join(folder, "source-"));
  const env = { ...process.env, repository, commit, program };
  const built = spawnSync("sh", ["-ec", BUILD], { cwd, env });
  fs.rmSync(cwd, { recursive: true });
  assert.equal(built.status, 0, `cannot build ${commit}: ${built.stderr}`);
  return program;
}
