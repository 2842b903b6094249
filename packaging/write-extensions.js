// Brings the hooks, rule and version of Claude Code's plugin and Gemini CLI's extension into line
// with what `sluice install` sets up. Usage: node write-extensions.js PROGRAM FOLDER
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";

const [program, folder] = process.argv.slice(2);
const home = fs.mkdtempSync(`${os.tmpdir()}/sluice-`);
const options = { env: { HOME: home } };

/** @param {string} file */
const read = (file) => fs.readFileSync(file, "utf8");

/**
 * @param {string} name
 * @param {object} value
 */
const write = (name, value) =>
  fs.writeFileSync(`${folder}/${name}`, JSON.stringify(value, null, 2) + "\n");

/** @param {string} host the name of its folder */
const hooksOf = (host) =>
  JSON.parse(read(`${home}/${host}/settings.json`), (key, value) =>
    key === "command" ? value.replace(/.* hook /, "sluice hook --extension ") : value,
  ).hooks;

execFileSync(program, ["install", "claude-code", "gemini"], options);

// A plugin has no file for rules. A resumed conversation has the rule already.
const hooks = hooksOf(".claude");
const command = "sluice hook --extension --rule claude-code SessionStart";
hooks.SessionStart.push({
  matcher: "startup|clear|compact",
  hooks: [{ type: "command", command, timeout: 10 }],
});
write("claude-code/hooks/hooks.json", { hooks });

write("gemini/hooks/hooks.json", { hooks: hooksOf(".gemini") });
const rule = read(`${home}/.gemini/GEMINI.md`).replace(/^<!-- sluice:.*\n/gm, "");
fs.writeFileSync(`${folder}/gemini/GEMINI.md`, rule);

const version = String(execFileSync(program, ["--version"], options)).split(/\s/)[1];
for (const name of ["claude-code/.claude-plugin/plugin.json", "gemini/gemini-extension.json"])
  write(name, { ...JSON.parse(read(`${folder}/${name}`)), version });

fs.rmSync(home, { recursive: true });
