// Starts the programs that Sluice is compared with. They edit agent settings and look for updates,
// so each gets a scratch home, an empty environment and a network of only loopback.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { repository } from "../../tests/e2e/harness.js";

export const EVERYTHING = `${repository}node_modules/@modelcontextprotocol/server-everything/dist/index.js`;
export const LIBRARIES = ["utcp", "cloudflare", "vercel"];

/**
 * Puts our wrappers where they can import the libraries.
 * @param {string} peers
 */
export function prepare(peers) {
  for (const file of ["library.js", "worker.js"]) {
    fs.copyFileSync(new URL(file, import.meta.url), path.join(peers, file));
  }
  const bundling = ["--bundle", "--format=esm", "--external:cloudflare:*", "--external:node:*"];
  execFileSync("esbuild", ["worker.js", ...bundling, "--outfile=bundle.js", "--log-level=error"], {
    cwd: peers,
  });
}

/**
 * @param {import("../../tests/e2e/harness.js").World} w
 * @param {string[]} args for node
 * @param {{cwd?: string, env?: Record<string, string>}} [options]
 */
export async function startConfined(w, args, { cwd = w.project, env } = {}) {
  const transport = new StdioClientTransport({
    command: "unshare",
    args: ["-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", process.execPath, ...args],
    env: { HOME: w.home, PATH: `${w.env.PATH}:/usr/sbin`, ...env },
    cwd,
    stderr: "ignore",
  });
  const client = new Client({ name: "bench", version: "1" });
  w.cleanup(() => client.close());
  await client.connect(transport);

  /**
   * @param {string} name
   * @param {Record<string, unknown>} toolArguments
   */
  const call = async (name, toolArguments) => {
    const result = await client.callTool({ name, arguments: toolArguments }, undefined, {
      timeout: 600_000,
    });
    return { text: result.content.map((block) => block.text).join("\n"), isError: result.isError };
  };
  return { client, call, pid: transport.pid, close: () => client.close() };
}

/**
 * @param {import("../../tests/e2e/harness.js").World} w
 * @param {string} peers
 * @param {string} name "context-mode", or one of LIBRARIES
 * @param {string} [project]
 */
export function startPeer(w, peers, name, project = w.project) {
  const args =
    name === "context-mode"
      ? [path.resolve(peers, "node_modules/context-mode/server.bundle.mjs")]
      : ["--no-node-snapshot", path.resolve(peers, "library.js"), name, EVERYTHING];
  return startConfined(w, args, { cwd: project, env: { CLAUDE_PROJECT_DIR: project } });
}
