// Serves one Code Mode library over stdio, as a tool that takes {code}. To cost the library as
// little as possible it uses no server SDK, and starts the upstream only when a script calls it.
import { availableParallelism } from "node:os";
import readline from "node:readline";
import { fileURLToPath } from "node:url";

const [name, upstreamPath] = process.argv.slice(2);
let upstream;

/** @param {{message: string}} args */
async function echo(args) {
  upstream ??= (async () => {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    const client = new Client({ name, version: "1" });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [upstreamPath] }),
    );
    return client;
  })();
  return (await (await upstream).callTool({ name: "echo", arguments: args })).content[0].text;
}

/** @type {Record<string, () => Promise<(code: string) => Promise<unknown>>>} */
const libraries = {
  async utcp() {
    const { CodeModeUtcpClient } = await import("@utcp/code-mode");
    await import("@utcp/mcp");
    const client = await CodeModeUtcpClient.create();
    const config = {
      mcpServers: { all: { transport: "stdio", command: process.execPath, args: [upstreamPath] } },
    };
    let registered;
    return async (code) => {
      // It sets up every registered tool for each script, so an empty script is run with none.
      if (code.includes("tools.")) {
        await (registered ??= client.registerManual({
          name: "up",
          call_template_type: "mcp",
          config,
        }));
      }
      const ownDialect = code.replaceAll("await tools.echo", "up.all_echo");
      return (await client.callToolChain(ownDialect, 60_000)).result;
    };
  },

  async cloudflare() {
    const { Miniflare, Response } = await import("miniflare");
    const miniflare = new Miniflare({
      modules: [{ type: "ESModule", path: fileURLToPath(new URL("bundle.js", import.meta.url)) }],
      modulesRoot: fileURLToPath(new URL(".", import.meta.url)),
      compatibilityDate: "2026-07-01",
      compatibilityFlags: ["nodejs_compat"],
      cf: false,
      workerLoaders: { LOADER: {} },
      serviceBindings: { ECHO: async (request) => new Response(await echo(await request.json())) },
    });
    const url = await miniflare.ready;
    process.stdin.on("end", () => miniflare.dispose());
    return async (code) => (await fetch(url, { method: "POST", body: code })).json();
  },

  async vercel() {
    const { experimental_runCodeMode: run } = await import("@ai-sdk/code-mode");
    const { jsonSchema, tool } = await import("ai");
    const tools = { echo: tool({ inputSchema: jsonSchema({ type: "object" }), execute: echo }) };
    // It refuses scripts past its cap on workers, so they queue here, a line for each core.
    const lines = Array.from({ length: availableParallelism() }, () => Promise.resolve());
    let turn = 0;
    return (js) => {
      const line = turn++ % lines.length;
      const result = lines[line].then(() => run({ js, tools }));
      lines[line] = result.catch(() => {});
      return result;
    };
  },
};

console.log = console.info = console.error; // stdout is the protocol's
const run = await libraries[name]();

/** @param {{method: string, params: any}} request */
async function answer({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name, version: "1" };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
  }
  const text = String(await run(params.arguments.code).catch(String));
  return { content: [{ type: "text", text }] };
}

readline
  .createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const request = JSON.parse(line);
    if (request.id === undefined) return;
    const result = await answer(request);
    process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id: request.id, result })}\n`);
  })
  .on("close", () => setTimeout(process.exit, 300));
