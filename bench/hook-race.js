// Times our hooks, /bin/true and context-mode's hooks on the same events, and prints the medians.
// suites/hooks.js runs this with no network. Usage: node hook-race.js [CONTEXT_MODE_FOLDER]
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { World, sluice } from "../tests/e2e/harness.js";
import { bare, race } from "./measure.js";

const log = Array.from({ length: 1500 }, (_, n) => `GET /items/${n} 200 ${n % 97} ms\n`).join("");
const w = new World({ files: { "app.log": log }, config: {} });
w.env.CLAUDE_PROJECT_DIR = w.project;
await w.connect();

/**
 * Installed without scripts, context-mode would try to build better-sqlite3 in every hook, though on
 * this Node it uses node:sqlite. So it runs from a copy in which that build appears to be done.
 * @param {string} folder
 */
function copyPeer(folder) {
  const copy = path.join(w.root, "context-mode");
  fs.cpSync(folder, copy, { recursive: true });
  fs.symlinkSync(path.dirname(folder), path.join(w.root, "node_modules"));
  for (const suffix of ["", `.abi${process.versions.modules}`])
    w.write(`${copy}/node_modules/better-sqlite3/build/Release/better_sqlite3${suffix}.node`, "");
  return copy;
}
const peer = process.argv[2] && copyPeer(process.argv[2]);

/** @param {string} command @param {string} [stdout] */
const shell = (command, stdout) => ({
  tool_name: "Bash",
  tool_input: { command },
  tool_response: stdout && { stdout, stderr: "" },
});

/** @type {[name: string, event: string, payload: object, answer: RegExp][]} */
const cases = [
  ["before a command", "PreToolUse", shell("git status"), /^$/],
  ["after a command", "PostToolUse", shell("git status", "On branch main\n"), /^$/],
  ["on a prompt", "UserPromptSubmit", { prompt: "Fix the failing test" }, /^$/],
  ["turning a call away", "PreToolUse", shell("cat app.log"), /"deny"/],
  ["storing 38 KB", "PostToolUse", shell("./report", log), /ctx_search/],
  ["after compaction", "SessionStart", { source: "compact" }, /Fix the failing test/],
];

const results = [];
for (const [name, event, payload, answer] of cases) {
  // A call is turned away only once in a conversation.
  const options = () => {
    const session_id = answer.test('"deny"') ? randomUUID() : "s";
    const input = JSON.stringify({
      session_id,
      cwd: w.project,
      hook_event_name: event,
      ...payload,
    });
    return { input, cwd: w.project, env: w.env };
  };
  const contenders = {
    ours: async () =>
      assert.match(await bare(sluice, ["hook", "claude-code", event], options()), answer),
    nothing: () => bare("/bin/true", [], options()),
  };
  const theirs = () =>
    bare(process.execPath, [`${peer}/hooks/${event.toLowerCase()}.mjs`], options());
  const alone = await race(contenders);
  const against = peer && (await race({ theirs, ...contenders }, { rounds: 21, warmups: 2 }));
  results.push({ name, alone, against });
}
if (peer) w.sh("grep -rq 'Fix the failing test' ~/.claude"); // so its database did work
console.log(JSON.stringify(results));
await w.end();
