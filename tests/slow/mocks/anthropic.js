// A model behind Anthropic's Messages API that makes the calls it is told to.
import { once } from "node:events";
import http from "node:http";

const blocksOf = ({ content }) =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;
const textOf = (message) =>
  blocksOf(message)
    .map((block) => block.text ?? "")
    .join("\n");

function events(block) {
  const delta = block.input
    ? { type: "input_json_delta", partial_json: JSON.stringify(block.input) }
    : { type: "text_delta", text: block.text };
  const usage = { input_tokens: 10, output_tokens: 1 };
  const id = `msg_${block.id ?? "text"}_${process.hrtime.bigint()}`;
  const empty = block.input ? { input: {} } : { text: "" };
  return [
    { type: "message_start", message: { id, role: "assistant", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: { ...block, ...empty } },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: block.input ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

export class AnthropicModel {
  /** The body of each request that offered tools. */
  requests = [];

  #scripts = [];
  #awaited = new Map();
  #calls = 0;

  /**
   * An agent that is given `prompt` makes these calls, one a turn, and then says "Done.". A step is
   * {tool, args}, where a name that starts with ctx_ is one of ours, or a function that makes one
   * from the results so far. Returns the list of results, {text, isError}, which fills as they come.
   */
  script(prompt, steps) {
    const script = { prompt, steps: [...steps], results: [] };
    this.#scripts.unshift(script);
    return script.results;
  }

  #takeResults(body) {
    for (const block of body.messages.flatMap(blocksOf)) {
      const result = { isError: !!block.is_error };
      this.#awaited.get(block.tool_use_id)?.push({ ...result, text: textOf(block) });
      this.#awaited.delete(block.tool_use_id);
    }
  }

  #answer(body) {
    const said = body.messages.filter((message) => message.role === "user").map(textOf);
    if (!body.tools?.length || /create a detailed summary/.test(said.at(-1)))
      return { type: "text", text: "<summary>Some work was done.</summary>" };

    this.requests.push(body);
    this.#takeResults(body);
    const script = this.#scripts.find(({ prompt }) => said.some((text) => text.includes(prompt)));
    const step = script?.steps.shift();
    if (!step) return { type: "text", text: "Done." };

    const { tool, args = {} } = typeof step === "function" ? step(script.results) : step;
    const id = `toolu_${++this.#calls}`;
    this.#awaited.set(id, script.results);
    return { type: "tool_use", id, name: tool.replace(/^ctx_/, "mcp__sluice__$&"), input: args };
  }

  /** Listens on a Unix socket. Returns what stops it. */
  async listen(socket) {
    const server = http.createServer(async (request, response) => {
      if (!/^\/v1\/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
      const body = JSON.parse(String(Buffer.concat(await request.toArray())));
      response.writeHead(200, { "Content-Type": "text/event-stream" });
      for (const event of events(this.#answer(body)))
        response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
      response.end();
    });
    await once(server.listen(socket), "listening");
    return () => server.close().closeAllConnections();
  }
}
