// Tokens and round trips for whole tasks: tool definitions, the calls with their scripts, and the
// replies. The host's own tools cost no definitions, since it lists them in any case.
import { decode, encode } from "gpt-tokenizer/encoding/o200k_base";
import { spawnSync } from "node:child_process";
import { World, repository } from "../../tests/e2e/harness.js";
import { startConfined, startPeer } from "../peers/start.js";
import { layOutTasks } from "../tasks.js";

/** @typedef {import("../tasks.js").Task} Task */
/** @typedef {import("../tasks.js").Step} Step */

const FILESYSTEM = `${repository}node_modules/@modelcontextprotocol/server-filesystem/dist/index.js`;

// Claude Code's limits.
const SHELL_CHARACTERS = 30_000;
const RESULT_TOKENS = 25_000;

/** @type {(text: string) => number[]} */
const tokensOf = (text) => encode(text, { disallowedSpecial: new Set() });
/** @type {(text: string) => string} */
const squeeze = (text) => text.replace(/\s+/g, " ").trim();

/** @param {{client: import("@modelcontextprotocol/sdk/client/index.js").Client}} server */
async function definitionTokens({ client }) {
  return tokensOf(
    JSON.stringify((await client.listTools()).tools) + (client.getInstructions() ?? ""),
  ).length;
}

class Conversation {
  trips = 0;
  seen = "";

  /** @param {number} tokens of definitions */
  constructor(tokens) {
    this.tokens = tokens;
  }

  /**
   * One round trip.
   * @param {(...step: Step) => Promise<{text: string}>} call
   * @param {Step[]} steps
   */
  async turn(call, ...steps) {
    this.trips++;
    for (const step of steps) {
      const kept = tokensOf((await call(...step)).text).slice(0, RESULT_TOKENS);
      this.tokens += tokensOf(JSON.stringify(step)).length + kept.length;
      this.seen += `${decode(kept)}\n`;
    }
  }

  /** @param {string[]} needed */
  holds(needed) {
    return needed.every((text) => squeeze(this.seen).includes(squeeze(text)));
  }

  /** @param {string[]} needed */
  verdict(needed) {
    const trips = `${this.trips} trip${this.trips > 1 ? "s" : ""}`;
    return {
      tokens: this.tokens,
      text: `${this.tokens} in ${trips}${this.holds(needed) ? "" : ", NO ANSWER"}`,
    };
  }
}

/**
 * @param {World} w
 * @param {{call: Function}} upstream
 * @returns {(...step: Step) => Promise<{text: string}>}
 */
const hostTools = (w, upstream) => async (tool, args) => {
  if (tool === "Read") return { text: w.read(args.file) };
  if (tool !== "Bash") return upstream.call(tool, args);
  const options = { cwd: w.project, env: w.env, encoding: "utf8", maxBuffer: 1 << 30 };
  const text = spawnSync("sh", ["-c", `exec 2>&1; ${args.command}`], options).stdout;
  const half = SHELL_CHARACTERS / 2;
  return {
    text:
      text.length > SHELL_CHARACTERS ? `${text.slice(0, half)}\n...\n${text.slice(-half)}` : text,
  };
};

/**
 * @param {Task} task
 * @param {(...step: Step) => Promise<{text: string}>} host
 * @param {number} definitions
 */
async function directly(task, host, definitions) {
  const conversation = new Conversation(definitions);
  for (const steps of task.direct) await conversation.turn(host, ...steps);
  return conversation.verdict(task.evidence ?? [task.answer]);
}

/**
 * @param {Task} task
 * @param {{call: any, definitions: number}} server
 */
async function byScript(task, { call, definitions }) {
  const conversation = new Conversation(definitions);
  if (task.brokered) {
    await conversation.turn(call, ["ctx_tools", { query: task.brokered.find }]);
    conversation.seen = "";
    await conversation.turn(call, ["ctx_query", { code: task.brokered.code }]);
  } else {
    await conversation.turn(call, ["ctx_execute", task.script]);
  }
  if (task.search && !conversation.holds([task.answer])) {
    await conversation.turn(call, ["ctx_search", { queries: [task.search] }]);
  }
  return conversation.verdict([task.answer]);
}

/** @param {import("../main.js").Bench} bench */
export default async function ({ report, skip, data, peers }) {
  if (!data) return skip("whole tasks", "needs --data");
  const w = new World();
  try {
    const tasks = layOutTasks(w, data);
    w.configure({
      mcpServers: { files: { command: process.execPath, args: [FILESYSTEM, w.project] } },
    });
    const measured = async (server) => ({ ...server, definitions: await definitionTokens(server) });
    const sluice = await measured(await w.connect());
    const upstream = await measured(await startConfined(w, [FILESYSTEM, w.project]));
    const peer = peers && (await measured(await startPeer(w, peers, "context-mode")));
    const host = hostTools(w, upstream);

    for (const task of tasks) {
      const ours = await byScript(task, sluice);
      const direct = await directly(task, host, task.brokered ? upstream.definitions : 0);
      // context-mode has no broker, so there the model calls the upstream itself.
      const theirs =
        peer &&
        (task.brokered
          ? await directly(task, host, upstream.definitions + peer.definitions)
          : await byScript(task, peer));
      const detail = `Sluice ${ours.text}; direct ${direct.text}${theirs ? `; context-mode ${theirs.text}` : ""}`;
      report({
        name: `tokens / direct: ${task.name}`,
        value: ours.tokens / direct.tokens,
        unit: "x",
        detail,
      });
    }
  } finally {
    await w.end();
  }
}
