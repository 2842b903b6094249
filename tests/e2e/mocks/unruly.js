// A stdio MCP server, written without an SDK so that it can misbehave. Its argument is JSON:
//   journal    a file to which it appends every message that it receives
//   probe      how it meets server/discover: "refuse" (the default), "ignore", "empty", "die", or
//              "falter", which is to die of it at the next message
//   modern     it speaks only 2026-07-28, and is silent until it has been sent `initialize`
//   version    the legacy revision that it offers
//   paging     "each" for one tool a page, or "endless"
//   stubborn   it ignores SIGTERM and the end of its input, as does a detached child
import { spawn } from "node:child_process";
import fs from "node:fs";
import readline from "node:readline";

const options = JSON.parse(process.argv[2]);
const write = (text) => process.stdout.write(text);
const format = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });
const send = (message) => write(format(message) + "\n");
const refuse = (id, code, data) => send({ id, error: { code, message: "refused", data } });
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const reply = (id, value) => send({ id, result: text(value) });

const held = [];
let mostHeld = 0;
const asked = new Map();
const ask = (id, method) => new Promise((done) => (asked.set(id, done), send({ id, method })));

const tools = {
  pid: (id) => reply(id, process.pid),
  hang: () => {},
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  big: (id, { bytes }) => reply(id, "x".repeat(bytes)),
  refuse: (id) => refuse(id, -32602, { field: "colour" }),
  crash() {
    const log = "an early line\n" + "filler\n".repeat(20_000) + "\x1b[31mdisk on fire\x1b[0m\n";
    process.stderr.write(log, () => process.exit(3));
  },
  mute: () => fs.closeSync(1),
  /** Answers nothing until `batch` calls wait, then all of them, the last first. */
  gather(id, { n, batch }) {
    mostHeld = Math.max(mostHeld, held.push([id, n]));
    if (held.length !== batch) return;
    setTimeout(
      () =>
        held
          .splice(0)
          .reverse()
          .forEach((call) => reply(...call)),
      50,
    );
  },
  mostHeld: (id) => reply(id, mostHeld),
  async curious(id) {
    const answers = await Promise.all([ask(id, "ping"), ask("b", "sampling/createMessage")]);
    reply(id, JSON.stringify([answers[0].result, answers[1].error]));
  },
  stray(id, { how }) {
    const good = format({ id, result: text("fine") });
    const ways = {
      noise: `Listening!\n\n[1,2]\n{"id":${id},"result":{}}\n${format({ id: 9999, result: {} })}\n${good}\n`,
      prompt: `\uFEFFloading...${good}\r\n`,
      twice: `${good}\n${format({ id, result: text("again") })}\n`,
      stringId: format({ id: String(id), result: text("fine") }) + "\n",
      nullError: format({ id, result: text("fine"), error: null }) + "\n",
      batch: `[${good}]\n`,
      empty: format({ id }) + "\n",
      scalar: format({ id, result: 5 }) + "\n",
      broken: good.slice(0, -3) + "\n",
      question:
        format({ id, result: { resultType: "input_required", inputRequests: { q: {} } } }) + "\n",
      demand: format({ id, error: { code: -32021, message: "needs elicitation" } }) + "\n",
      forever: format({ id, result: { resultType: "input_required", requestState: "s" } }) + "\n",
      task: format({ id, result: { resultType: "task", taskId: "t" } }) + "\n",
    };
    write(ways[how]);
  },
  resume(id, _, { requestState = "" }) {
    if (requestState === "++") return reply(id, "resumed twice");
    send({ id, result: { resultType: "input_required", requestState: requestState + "+" } });
  },
};

function listTools(id, { cursor } = {}) {
  const annotations = { readOnlyHint: true };
  const all = Object.keys(tools).map((name) => ({
    name,
    inputSchema: { type: "object" },
    annotations,
  }));
  if (!options.paging) return send({ id, result: { tools: [null, { name: 5 }, ...all] } });
  // The second page's cursor is "", which is a cursor like any other.
  const page = cursor === undefined ? 0 : cursor.length + 1;
  const next = page + 1 < all.length ? "x".repeat(page) : undefined;
  const nextCursor = options.paging === "endless" ? "" : next;
  send({ id, result: { tools: [all[page]], nextCursor } });
}

let isAwake = !options.modern;
const methods = {
  "server/discover"(id) {
    if (options.probe === "falter") return (methods.initialize = () => process.exit(1));
    if (!isAwake || options.probe === "ignore") return;
    if (options.probe === "die") process.exit(1);
    if (options.probe === "empty") return send({ id, result: {} });
    if (!options.modern) return refuse(id, -32601);
    send({ id, result: { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } } });
  },
  initialize(id) {
    isAwake = true;
    if (options.modern) return refuse(id, -32022, { supported: ["2026-07-28"] });
    const protocolVersion = options.version ?? "2025-11-25";
    send({ id, result: { protocolVersion, capabilities: { tools: {} } } });
  },
  ping: (id) => send({ id, result: {} }),
  "tools/list": listTools,
  "tools/call": (id, params) => tools[params.name](id, params.arguments ?? {}, params),
};

if (options.stubborn) {
  const cling = `process.on("SIGTERM", () => {}); setInterval(() => {}, 1000)`;
  spawn(process.execPath, ["-e", cling, options.journal], { detached: true, stdio: "ignore" });
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}

for await (const line of readline.createInterface({ input: process.stdin })) {
  fs.appendFileSync(options.journal, line + "\n");
  const message = JSON.parse(line);
  if (message.method) methods[message.method]?.(message.id, message.params);
  else asked.get(message.id)(message);
}
