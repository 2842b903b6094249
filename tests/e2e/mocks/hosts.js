// What each agent host reads and sends, written from its own documentation rather than our table.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const specific = (key) => (answer) => answer.json?.hookSpecificOutput?.[key];
const byStatus = (answer) => (answer.status === 2 ? answer.stderr : undefined);

/** Claude Code's payloads, with another host's names. */
const claudeLike = (tool, events = {}) => ({
  events: { before: "PreToolUse", after: "PostToolUse", prompt: "UserPromptSubmit", ...events },
  base: (cwd, id) => ({ session_id: id, cwd }),
  shell: (command) => ({ tool_name: tool, tool_input: { command } }),
  refusal: specific("permissionDecisionReason"),
  context: specific("additionalContext"),
  recovery: [["SessionStart", { source: "compact" }]],
});

/** `user` and `project` are [servers, rule, hooks]. `recovery` is the events that end in recall. */
export const hosts = {
  "claude-code": {
    user: [".claude.json", ".claude/CLAUDE.md", ".claude/settings.json"],
    project: [".mcp.json", ".claude/rules/sluice.md", ".claude/settings.json"],
    ...claudeLike("Bash"),
    output: (stdout) => ({ tool_response: { stdout, stderr: "", interrupted: false } }),
    replacement: (answer) => specific("updatedToolOutput")(answer)?.stdout,
  },
  codex: {
    user: [".codex/config.toml", ".codex/AGENTS.md", ".codex/hooks.json"],
    project: [".codex/config.toml", "AGENTS.md", ".codex/hooks.json"],
    ...claudeLike("Bash"),
    output: (text) => ({ tool_response: text }),
    replacement: ({ json }) => json?.continue === false && json.stopReason,
  },
  gemini: {
    user: [".gemini/settings.json", ".gemini/GEMINI.md", ".gemini/settings.json"],
    project: [".gemini/settings.json", "GEMINI.md", ".gemini/settings.json"],
    ...claudeLike("run_shell_command", {
      before: "BeforeTool",
      after: "AfterTool",
      prompt: "BeforeAgent",
    }),
    refusal: ({ json }) => json?.decision === "deny" && json.reason,
    output: (llmContent) => ({ tool_response: { llmContent } }),
    replacement: ({ json }) => json?.reason,
    recovery: [["SessionStart", { source: "resume" }]],
  },
  cursor: {
    user: [".cursor/mcp.json", undefined, ".cursor/hooks.json"],
    project: [".cursor/mcp.json", ".cursor/rules/sluice.mdc", ".cursor/hooks.json"],
    ...claudeLike("Shell", {
      before: "preToolUse",
      after: "postToolUse",
      prompt: "beforeSubmitPrompt",
    }),
    base: (cwd, id) => ({ conversation_id: id, workspace_roots: [cwd], cursor_version: "2" }),
    refusal: ({ json }) => json?.permission === "deny" && json.agent_message,
    context: ({ json }) => json?.additional_context,
    recovery: [["preCompact"], ["postToolUse"]],
  },
  vscode: {
    key: "servers",
    user: [
      ".config/Code/User/mcp.json",
      ".config/Code/User/prompts/sluice.instructions.md",
      ".copilot/hooks/sluice-vscode.json",
    ],
    project: [
      ".vscode/mcp.json",
      ".github/instructions/sluice.instructions.md",
      ".github/hooks/sluice-vscode.json",
    ],
    ...claudeLike("run_in_terminal"),
    base: (cwd, id) => ({ sessionId: id, cwd }),
    recovery: [["PreCompact"], ["PreToolUse"]],
  },
  copilot: {
    user: [
      ".copilot/mcp-config.json",
      ".copilot/copilot-instructions.md",
      ".copilot/hooks/sluice.json",
    ],
    project: [
      ".github/mcp.json",
      ".github/instructions/sluice.instructions.md",
      ".github/hooks/sluice.json",
    ],
    events: { before: "preToolUse", after: "postToolUse", prompt: "userPromptSubmitted" },
    base: (cwd, id) => ({ sessionId: id, cwd }),
    shell: (command) => ({ toolName: "bash", toolArgs: JSON.stringify({ command }) }),
    refusal: ({ json }) => json?.permissionDecision === "deny" && json.permissionDecisionReason,
    context: ({ json }) => json?.additionalContext,
    output: (textResultForLlm) => ({ toolResult: { resultType: "success", textResultForLlm } }),
    replacement: ({ json }) => json?.modifiedResult.textResultForLlm,
    recovery: [["preCompact"], ["postToolUse"]],
  },
  opencode: {
    key: "mcp",
    user: ["opencode.json", "AGENTS.md", "plugins/sluice.js"].map((f) => `.config/opencode/${f}`),
    project: ["opencode.json", "AGENTS.md", ".opencode/plugins/sluice.js"],
  },
  kilo: {
    key: "mcp",
    user: ["kilo.json", "AGENTS.md", "plugin/sluice.js"].map((file) => `.config/kilo/${file}`),
    project: ["kilo.json", "AGENTS.md", ".kilo/plugin/sluice.js"],
  },
  qwen: {
    user: [".qwen/settings.json", ".qwen/QWEN.md", ".qwen/settings.json"],
    project: [".qwen/settings.json", "QWEN.md", ".qwen/settings.json"],
    ...claudeLike("run_shell_command"),
  },
  kiro: {
    user: [".kiro/settings/mcp.json", ".kiro/steering/sluice.md", ".kiro/hooks/sluice.json"],
    project: [".kiro/settings/mcp.json", ".kiro/steering/sluice.md", ".kiro/hooks/sluice.json"],
    ...claudeLike("execute_bash"),
    refusal: byStatus,
    context: ({ stdout }) => stdout,
    recovery: [["SessionStart", { source: "resume" }]],
  },
  zed: {
    key: "context_servers",
    user: [".config/zed/settings.json", ".config/zed/AGENTS.md"],
    project: [".zed/settings.json", "AGENTS.md"],
  },
  windsurf: {
    user: ["mcp_config.json", "memories/global_rules.md", "hooks.json"].map(
      (file) => `.codeium/windsurf/${file}`,
    ),
    project: [undefined, ".windsurf/rules/sluice.md", ".windsurf/hooks.json"],
    events: { before: "pre_run_command" },
    base: (cwd, id) => ({ trajectory_id: id }),
    shell: (command_line, cwd) => ({
      agent_action_name: "pre_run_command",
      tool_info: { command_line, cwd },
    }),
    refusal: byStatus,
  },
  cline: {
    user: [
      ".cline/data/settings/cline_mcp_settings.json",
      "Documents/Cline/Rules/sluice.md",
      "Documents/Cline/Hooks",
    ],
    project: [".cline/mcp.json", ".cline/rules/sluice.md", ".clinerules/hooks"],
    events: { before: "PreToolUse", prompt: "UserPromptSubmit" },
    base: (cwd, id) => ({ taskId: id, workspaceRoots: [cwd] }),
    shell: (command) => ({
      preToolUse: { toolName: "run_commands", parameters: { commands: JSON.stringify([command]) } },
    }),
    prompt: (prompt) => ({ userPromptSubmit: { prompt } }),
    refusal: ({ json }) => json.cancel && json.errorMessage,
    context: ({ json }) => !json.cancel && json.contextModification,
    onlyAdvises: true,
    recovery: [["TaskResume"]],
  },
  antigravity: {
    user: [".gemini/config/mcp_config.json", ".gemini/GEMINI.md", ".gemini/config/hooks.json"],
    project: [".agents/mcp_config.json", ".agents/rules/sluice.md", ".agents/hooks.json"],
    events: { prompt: "PostToolUse" },
    base: (cwd, id) => ({ conversationId: id, workspacePaths: [cwd] }),
    prompt: (TargetFile) => ({ toolCall: { name: "write_to_file", args: { TargetFile } } }),
    context: ({ json }) => json.injectSteps?.[0].systemMessage.systemMessage,
    recovery: [["SessionStart"]],
  },
  kimi: {
    user: [".kimi-code/mcp.json", ".kimi-code/AGENTS.md", ".kimi-code/config.toml"],
    project: [".kimi-code/mcp.json", ".kimi-code/AGENTS.md"],
    ...claudeLike("Bash"),
    context: ({ stdout }) => stdout,
    recovery: [["PostCompact"], ["UserPromptSubmit"]],
  },
};

/** Every file under a folder, but for Sluice's own data: {path: content}. */
export function snapshot(folder, files = {}) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory() && entry.name !== ".local") snapshot(file, files);
    else if (entry.isFile()) files[file] = fs.readFileSync(file, "utf8");
  }
  return files;
}

/** Runs the very command that `sluice install` wrote for an event, with next to no PATH. */
export async function fire(w, name, event, payload, id = "one") {
  const file = path.join(w.home, hosts[name].user[2]);
  const command = fs.statSync(file).isDirectory()
    ? path.join(file, event)
    : w.read(file).match(new RegExp(`"([^"]* hook ${name} ${event}\\b[^"]*)"`))[1];
  const env = { ...w.env, PATH: "/nonexistent" };
  const child = spawn("/bin/sh", ["-c", command], { cwd: w.home, env });
  child.stdin.end(JSON.stringify({ ...hosts[name].base(w.project, id), ...payload }));
  const closed = new Promise((resolve) => child.on("close", resolve));
  const [stdout, stderr] = await Promise.all(
    [child.stdout, child.stderr].map(async (out) => String(Buffer.concat(await out.toArray()))),
  );
  assert.doesNotMatch(stdout, /"(allow|approve|updatedInput|updated_input|modifiedArgs)"/);
  return {
    status: await closed,
    stdout,
    stderr,
    json: stdout[0] === "{" ? JSON.parse(stdout) : null,
  };
}

/** The call on the last line of a message, as arguments for the harness's `call`. */
export function suggestedCall(message) {
  const [, tool, args] = message.match(/(ctx_\w+)\((\{.*\})\)$/);
  return [tool, JSON.parse(args)];
}
