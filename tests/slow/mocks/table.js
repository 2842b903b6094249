// An MCP server whose one tool answers with as many blocks of as many rows as it is asked for.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const server = new Server({ name: "table", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: [{ name: "dump", inputSchema: { type: "object" } }],
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
  const { rows, blocks } = params.arguments;
  const text = Array.from({ length: rows }, (_, n) => `row ${n} of the table`).join("\n");
  return { content: Array(blocks).fill({ type: "text", text }) };
});
await server.connect(new StdioServerTransport());
