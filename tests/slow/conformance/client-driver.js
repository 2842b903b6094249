// What the conformance suite runs as the client. It uses Sluice as a person would: it configures
// the server, lists its tools, calls each one, and logs in when an error says to.
import path from "node:path";
import { World } from "../../e2e/harness.js";

const MAX_LOGINS = 2;

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
  clientId:
    scenario === "auth/basic-cimd"
      ? "https://conformance-test.local/client-metadata.json"
      : context.client_id,
  clientSecret: context.client_secret,
  grant: scenario.includes("client-credentials") ? "client_credentials" : undefined,
};
const up = { url: process.argv.at(-1), oauth };
const w = new World({ config: { mcpServers: { up }, policy: { allow: ["up.*"] } } });
const BROWSER = w.write(path.join(w.root, "browser"), '#!/bin/sh\nexec curl -sL "$1"\n', 0o700);

let logins = 0;
async function run(...args) {
  const done = await w.cli(args, { env: { BROWSER } });
  process.stderr.write(done.stdout + done.stderr);
  const asked =
    args[0] !== "login" && (done.stdout + done.stderr).match(/sluice login up(?: --scope='(.*)')?/);
  if (!asked || logins++ === MAX_LOGINS) return done;
  const login = await run("login", "up", ...(asked[1] ? [`--scope=${asked[1]}`] : []));
  return login.status === 0 ? run(...args) : done;
}

function argumentsFor({ name, inputSchema }, tools) {
  if (name === "json_schema_echo")
    return { schema: tools.find((tool) => tool.name !== name).inputSchema };
  const samples = { string: "text", number: 2, integer: 2, boolean: true };
  const required = inputSchema.required ?? [];
  return Object.fromEntries(
    required.map((key) => [key, samples[inputSchema.properties[key].type]]),
  );
}

const tools = JSON.parse((await run("tools", "--json")).stdout).map((tool) => tool.definition);
const calls =
  context.toolCalls ?? tools.map((tool) => ({ ...tool, arguments: argumentsFor(tool, tools) }));
for (const call of calls) await run("call", `up.${call.name}`, JSON.stringify(call.arguments));
await w.end();
