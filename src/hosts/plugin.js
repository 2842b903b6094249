// Written by `sluice install`, which will overwrite changes. `sluice uninstall` removes it.
import { execFile } from "node:child_process";

const hook = ["PROGRAM", "hook", "HOST"];

/** @typedef {{inform?: string, refuse?: string, replace?: string}} Answer */
/** @typedef {(input: any, output: any) => Promise<void>} Handler */

/**
 * @param {{directory: string}} context
 * @returns {Promise<Record<string, Handler>>}
 */
async function server({ directory }) {
  /**
   * Whatever goes wrong, the answer is "no opinion".
   * @param {string} event
   * @param {{sessionID: string, tool?: string}} input
   * @param {object} details
   * @returns {Promise<Answer>}
   */
  const ask = (event, input, details) =>
    new Promise((resolve) => {
      const payload = { session_id: input.sessionID, tool_name: input.tool, cwd: directory };
      const args = [...hook.slice(1), event];
      const child = execFile(hook[0], args, { timeout: 10_000 }, (_, answer) => resolve(answer));
      child.stdin?.on("error", () => {}).end(JSON.stringify({ ...payload, ...details }));
    })
      .then(JSON.parse)
      .catch(() => ({}));

  /** @type {Map<string, string | undefined>} each conversation's state at its last compaction */
  const recalled = new Map();

  return {
    async "chat.message"(input, { parts }) {
      const typed = parts.find(
        (/** @type {any} */ part) => part.type === "text" && !part.synthetic,
      );
      await ask("prompt", input, { prompt: typed?.text });
    },
    async "tool.execute.before"(input, { args }) {
      const { refuse } = await ask("before", input, { tool_input: args });
      if (refuse) throw new Error(refuse);
    },
    async "tool.execute.after"(input, result) {
      if (!result) return;
      const { output, metadata } = result;
      const tool_response = result.content
        ? result
        : { output, exit_code: metadata?.exit, whole_output_path: metadata?.outputPath };
      const { replace, inform } = await ask("after", input, {
        tool_input: input.args,
        tool_response,
      });
      if (replace && result.content) result.content = [{ type: "text", text: replace }];
      else if (replace) result.output = replace;
      if (inform && result.content) result.content.push({ type: "text", text: inform });
      else if (inform) result.output += `\n\n${inform}`;
    },
    async "experimental.session.compacting"(input) {
      recalled.set(input.sessionID, (await ask("start", input, { source: "compact" })).inform);
    },
    async "experimental.chat.system.transform"(input, { system }) {
      const state = recalled.get(input.sessionID);
      if (state) system.push(state);
    },
  };
}

export default { id: "sluice", server };
