// A model that makes the calls it is told to, for a real agent program. Starts that program, and
// prints the body of each request that offered tools.
// Usage: node model.js PORT HOST STEPS COMMAND...   A step is {shell}, {tool, args} or, for a
// host that runs the model's JavaScript, {script}; with `tokens`, its answer claims that the
// context holds so many. One that `awaits` a text is put off until a request has it, for hosts that
// start servers in the background.
import { spawn } from "node:child_process";
import http from "node:http";

const [port, host, script, program, ...args] = process.argv.slice(2);
const steps = JSON.parse(script);
const requests = [];
let answers = 0;

/* In the form that OpenCode 2 insists on, if it is a summary that it asked for. */
const summary = "## Objective\nDone.";

/** An answer of the Responses API, which holds `call` or, with none, some text. */
function response(call, id, tokens) {
  const item = call
    ? { call_id: id, ...call }
    : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
  const usage = { input_tokens: tokens, output_tokens: 1, total_tokens: tokens + 1 };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage } },
  ];
}

/** The same for Chat Completions. `callOf` gives a step's tool and arguments. */
const completion = (callOf) => (step, id, tokens) => {
  const [name, input] = step ? callOf(step) : [];
  const call = { name, arguments: JSON.stringify(input) };
  const delta = step
    ? { role: "assistant", tool_calls: [{ index: 0, id, type: "function", function: call }] }
    : { role: "assistant", content: summary };
  const usage = { prompt_tokens: tokens, completion_tokens: 1, total_tokens: tokens + 1 };
  return [
    { id, choices: [{ index: 0, delta }] },
    { id, choices: [{ index: 0, delta: {}, finish_reason: step ? "tool_calls" : "stop" }], usage },
  ];
};

const described = (command) => ({ command, description: "run" });
const execCommand = (cmd) => ({ cmd, login: false, yield_time_ms: 30_000 });
const callInScript = (name, input) => `(await tools.${name}(${JSON.stringify(input)}))`;

/** Each gives the events of one answer: a call or, with no step, some text. */
const dialects = {
  codex(step, ...rest) {
    const call = step?.shell
      ? { name: "exec_command", arguments: JSON.stringify(execCommand(step.shell)) }
      : { namespace: "mcp__sluice", name: step?.tool, arguments: JSON.stringify(step?.args) };
    return response(step && { type: "function_call", ...call }, ...rest);
  },
  "codex-scripts"(step, ...rest) {
    const value = step?.shell
      ? `${callInScript("exec_command", execCommand(step.shell))}.output`
      : `${callInScript(`mcp__sluice__${step?.tool}`, step?.args)}.content[0].text`;
    const input = `// @exec: {"yield_time_ms": 60000}\n${step?.script ?? `text(${value})`}`;
    return response(step && { type: "custom_tool_call", name: "exec", input }, ...rest);
  },
  gemini(step) {
    const functionCall = step?.shell
      ? { name: "run_shell_command", args: { command: step.shell } }
      : { name: `mcp_sluice_${step?.tool}`, args: step?.args };
    const parts = [step ? { functionCall } : { text: "Done." }];
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] }];
  },
  opencode: completion(({ shell, tool, args }) =>
    shell ? ["bash", described(shell)] : [`sluice_${tool}`, args],
  ),
  opencode2: completion(({ shell, script, tool, args }) => {
    if (script) return ["execute", { code: script }];
    return shell ? ["shell", described(shell)] : [`sluice_${tool}`, args];
  }),
  copilot: completion(({ shell, tool, args }) =>
    shell ? ["bash", { ...described(shell), initial_wait: 120 }] : [`sluice-${tool}`, args],
  ),
  qwen: completion(({ shell, tool, args }) =>
    shell
      ? ["run_shell_command", { command: shell, is_background: false }]
      : [`mcp__sluice__${tool}`, args],
  ),
};

function nextStep(body) {
  if (!body.tools?.length && !body.input?.some((item) => item.tools?.length)) return undefined;
  const awaited = steps[requests.length]?.awaits ?? "";
  if (!JSON.stringify(body).includes(awaited)) return { shell: "sleep 0.5" };
  return steps[requests.push(body) - 1];
}

const server = http.createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const body = JSON.parse(String(Buffer.concat(await request.toArray())));
  const step = nextStep(body);
  const events = dialects[host](step, `c${++answers}`, step?.tokens ?? 10);
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
});

server.listen(port, "127.0.0.1", () =>
  spawn(program, args, { stdio: ["ignore", 2, 2] }).on("close", () =>
    process.stdout.write(JSON.stringify(requests), () => process.exit()),
  ),
);
