// An upstream on the 2.x SDK that speaks only the 2026-07-28 revision.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function build() {
  const server = new McpServer({ name: "adder", version: "1" });
  const inputSchema = z.object({ a: z.number(), b: z.number() });
  server.registerTool(
    "add",
    { inputSchema, outputSchema: z.object({ sum: z.number() }) },
    ({ a, b }) => ({
      content: [],
      structuredContent: { sum: a + b },
    }),
  );
  return server;
}

serveStdio(build, { legacy: "reject" });
