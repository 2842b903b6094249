// An upstream that sends back what it is given. It works on the text of messages, so that integers
// keep digits which JSON.parse would lose.
import readline from "node:readline";

const asText = (text) => JSON.stringify({ content: [{ type: "text", text }] });
const gathered = [];
let writes = 0;

/** Each gives its result as JSON text. */
const tools = {
  echo: ({ value }, line) =>
    asText(line.match(/"digits":(\[.*?\])/)?.[1] ?? JSON.stringify([value])),
  answer: ({ result }) => JSON.stringify(result),
  rows: ({ count }) =>
    asText(
      JSON.stringify(
        Array.from({ length: count }, (_, id) => ({ id, name: `é${"x".repeat(80)}` })),
      ),
    ),

  /** Answers nobody until `count` callers are waiting. */
  gather: ({ count }) =>
    new Promise((resolve) => {
      if (gathered.push(resolve) < count) return;
      for (const release of gathered.splice(0).reverse()) release(asText("together"));
    }),
  "count-writes": () => asText(String(writes)),
  write: () => asText(String(++writes)),
};

const methods = {
  initialize: ({ protocolVersion }) =>
    JSON.stringify({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "mirror", version: "1" },
    }),
  "tools/list": () =>
    JSON.stringify({
      tools: Object.keys(tools).map((name) => ({
        name,
        inputSchema: { type: "object", additionalProperties: true },
        annotations: { readOnlyHint: name !== "write" },
      })),
    }),
  "tools/call": (params, line) => tools[params.name](params.arguments, line),
};

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const outcome = methods[method]
    ? `"result":${await methods[method](params, line)}`
    : '"error":{"code":-32601,"message":"no such method"}';
  console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`);
});
