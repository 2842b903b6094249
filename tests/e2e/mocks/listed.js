// An MCP server that lists the tools in a file, byte for byte, and answers every call with its
// argument `reply`, or else all its arguments. Usage: node listed.js TOOLS.json
import fs from "node:fs";
import readline from "node:readline";

const answers = {
  initialize: ({ protocolVersion }) =>
    JSON.stringify({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "listed", version: "1" },
      instructions: process.env.INSTRUCTIONS,
    }),
  "tools/list": () => `{"tools":${fs.readFileSync(process.argv[2], "utf8")}}`,
  "tools/call": ({ name, arguments: given }) => {
    const text = JSON.stringify(given.reply ?? { name, given });
    return JSON.stringify({ content: [{ type: "text", text }] });
  },
};

for await (const line of readline.createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const outcome = answers[method]
    ? `"result":${answers[method](params)}`
    : `"error":{"code":-32601,"message":"no such method"}`;
  process.stdout.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}\n`);
}
