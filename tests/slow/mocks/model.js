// A model that makes the calls it is told to, for a real agent program. Starts that program, and
// prints the body of each request that offered tools.
// Usage: node model.js PORT HOST STEPS COMMAND...   A step is {shell} or {tool, args}; with
// `isFull`, its answer claims that the context is full.
import { spawn } from "node:child_process";
import http from "node:http";

const [port, host, script, program, ...args] = process.argv.slice(2);
const steps = JSON.parse(script);
const requests = [];

/** Each gives the events of one answer: a call or, with no step, some text. */
const dialects = {
  codex(step, id, tokens) {
    const call = step?.shell
      ? {
          name: "exec_command",
          arguments: JSON.stringify({ cmd: step.shell, login: false, yield_time_ms: 30_000 }),
        }
      : { namespace: "mcp__sluice", name: step?.tool, arguments: JSON.stringify(step?.args) };
    const item = step
      ? { type: "function_call", call_id: id, ...call }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
    const usage = { input_tokens: tokens, output_tokens: 1, total_tokens: tokens + 1 };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage } },
    ];
  },
  gemini(step) {
    const functionCall = step?.shell
      ? { name: "run_shell_command", args: { command: step.shell } }
      : { name: `mcp_sluice_${step?.tool}`, args: step?.args };
    const parts = [step ? { functionCall } : { text: "Done." }];
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] }];
  },
  opencode(step, id, tokens) {
    const call = step?.shell
      ? { name: "bash", arguments: JSON.stringify({ command: step.shell, description: "run" }) }
      : { name: `sluice_${step?.tool}`, arguments: JSON.stringify(step?.args) };
    const delta = step
      ? { tool_calls: [{ index: 0, id, type: "function", function: call }] }
      : { content: "Done." };
    const usage = { prompt_tokens: tokens, completion_tokens: 1, total_tokens: tokens + 1 };
    return [
      { id, choices: [{ index: 0, delta }] },
      {
        id,
        choices: [{ index: 0, delta: {}, finish_reason: step ? "tool_calls" : "stop" }],
        usage,
      },
    ];
  },
};

const server = http.createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const body = JSON.parse(String(Buffer.concat(await request.toArray())));
  const step = body.tools?.length ? steps[requests.push(body) - 1] : undefined;
  const events = dialects[host](step, `c${requests.length}`, step?.isFull ? 199_000 : 10);
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
});

server.listen(port, "127.0.0.1", () =>
  spawn(program, args, { stdio: ["ignore", 2, 2] }).on("close", () =>
    process.stdout.write(JSON.stringify(requests), () => process.exit()),
  ),
);
