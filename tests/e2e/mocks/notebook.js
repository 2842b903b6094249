// One small server, built on either line of the official SDK. Run as a program, it serves stdio in
// the modern era only.
import { McpServer as LegacyServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer as ModernServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

/** What the instances of a server share. `zoneHeader` is the header that `route` wants. */
export const newNotebook = () => ({
  notes: [],
  waits: 0,
  cancels: 0,
  hasGrown: false,
  zoneHeader: "Zone",
});

export function notebookServer(era, notebook) {
  const server = new (era === "modern" ? ModernServer : LegacyServer)({ name: era, version: "1" });
  const add = (name, shape, readOnlyHint, run) =>
    server.registerTool(
      name,
      { inputSchema: z.object(shape), annotations: { readOnlyHint } },
      async (args, context) => {
        const value = await run(args, context.mcpReq?.signal ?? context.signal);
        return { content: [{ type: "text", text: String(value) }] };
      },
    );
  const addLate = () => add("late", {}, true, () => "here now");

  add("echo", { text: z.string() }, true, ({ text }) => text);
  add("big", { bytes: z.number() }, true, ({ bytes }) => "x".repeat(bytes));
  add("put", { note: z.string() }, false, ({ note }) => notebook.notes.push(note));
  add("wait", {}, true, (_, signal) => {
    notebook.waits++;
    return new Promise((done) => signal.addEventListener("abort", () => done(notebook.cancels++)));
  });
  add("counts", {}, true, () => `${notebook.waits} waits, ${notebook.cancels} cancels`);
  add("grow", {}, true, () => ((notebook.hasGrown = true), addLate(), "grown"));
  const zone = z.string().meta({ "x-mcp-header": notebook.zoneHeader });
  add("route", { zone }, true, (args) => args.zone);
  if (notebook.hasGrown) addLate();
  return server;
}

if (process.argv[1]?.endsWith("notebook.js")) {
  const notebook = newNotebook();
  serveStdio(() => notebookServer("modern", notebook), { legacy: "reject" });
}
