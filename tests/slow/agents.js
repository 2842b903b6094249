// Drives fresh copies of agent programs, offline and in a scratch home, with a scripted model.
// Claude Code has a driver of its own.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { repository, world } from "../e2e/harness.js";

const modules = path.join(repository, "tests/slow/node_modules");
const port = 8080; // in a network of the test's own
const base = `http://127.0.0.1:${port}`;
const prompt = "Find the zebra";

const lastToolMessage = (body) => body.messages.findLast(({ role }) => role === "tool")?.content;

const codex = (model) => ({
  host: "codex",
  file: ".codex/config.toml",
  settings: `model = "${model}"
model_provider = "mock"
model_auto_compact_token_limit = 100000
sandbox_mode = "danger-full-access"

[model_providers.mock]
name = "mock"
base_url = "${base}/v1"
wire_api = "responses"
`,
  addServers: (file, tables = "") =>
    fs.appendFileSync(file, `default_tools_approval_mode = "approve"\nrequired = true\n${tables}`),
  command: [`${modules}/.bin/codex`, "exec", "--dangerously-bypass-hook-trust", prompt],
  lastResult: (body) => body.input.findLast(({ type }) => /_call_output$/.test(type))?.output,
  fullTokens: 199_000,
});

const opencode = {
  host: "opencode",
  file: ".config/opencode/opencode.json",
  settings: JSON.stringify({
    model: "mock/m",
    provider: {
      mock: {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL: `${base}/v1`, apiKey: "dummy" },
        models: { m: { limit: { context: 200_000, output: 4000 } } },
      },
    },
  }),
  addServers(file, servers) {
    const settings = JSON.parse(fs.readFileSync(file, "utf8"));
    fs.writeFileSync(file, JSON.stringify({ ...settings, mcp: { ...settings.mcp, ...servers } }));
  },
  env: {
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    npm_config_offline: "true",
  },
  lastResult: lastToolMessage,
  status: /\d{4} lines.*exit 3/, // more than the 2,000 that it shows
  fullTokens: 199_000,
};

/**
 * `status` is how a preview tells of a failed command, where a hook can put one in the place of the
 * shell's output. `fullTokens` makes the host compact, where the next request then has our state.
 */
export const agents = {
  codex: { ...codex("mock"), status: /exit status unknown.*the host cut this/ },
  // The models that come with it call tools only from scripts.
  "codex-scripts": { ...codex("gpt-6.2-sol"), tools: (body) => body.input },
  gemini: {
    host: "gemini",
    file: ".gemini/settings.json",
    settings: JSON.stringify({
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
    }),
    env: {
      GEMINI_API_KEY: "dummy",
      GOOGLE_GEMINI_BASE_URL: base,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
    },
    command: [`${modules}/.bin/gemini`, "-m", "gemini-2.5-flash", "--yolo", "-p", prompt],
    lastResult: (body) => body.contents.at(-1).parts,
    status: /<untrusted_context>.*9003 lines.*exit 3.*<\/untrusted_context>/,
  },
  opencode: {
    ...opencode,
    command: [`${modules}/opencode-linux-${process.arch}/bin/opencode`, "run", prompt],
    // It drops what it has not read by the time that a command exits.
    hasRead: "grep -qs 'request 8999' ~/.local/share/opencode/tool-output/*",
  },
  opencode2: {
    ...opencode,
    command: [
      `${modules}/@opencode/cli-linux-${process.arch}/bin/opencode`,
      ...["run", "--standalone", "--auto", prompt],
    ],
    awaits: "sluice_ctx_execute",
  },
  copilot: {
    host: "copilot",
    env: {
      COPILOT_PROVIDER_BASE_URL: `${base}/v1`,
      COPILOT_MODEL: "mock",
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
    },
    command: [
      `${modules}/@github/copilot-linux-${process.arch}/copilot`,
      ...["--allow-all-tools", "-p", prompt],
    ],
    lastResult: lastToolMessage,
    status: /9001 lines.*exit 3/,
  },
  qwen: {
    host: "qwen",
    file: ".qwen/settings.json",
    settings: JSON.stringify({
      security: { auth: { selectedType: "openai" } },
      privacy: { usageStatisticsEnabled: false },
    }),
    env: { OPENAI_BASE_URL: `${base}/v1`, OPENAI_API_KEY: "dummy", OPENAI_MODEL: "mock" },
    command: [`${modules}/.bin/qwen`, "--yolo", "-p", prompt],
    lastResult: lastToolMessage,
  },
};

/** A World in which one of the `agents` talks to our model. */
export function setUp(t, name, files) {
  const agent = agents[name];
  const w = world(t, { files, env: agent.env });
  w.env.TMPDIR = `${w.root}/tmp`;
  w.sh('git init -q; mkdir "$TMPDIR"');
  const settings = agent.file && w.write(path.join(w.home, agent.file), agent.settings);

  const offline = (command) =>
    promisify(execFile)(`${repository}/tests/e2e/offline.sh`, command, {
      cwd: w.project,
      env: w.env,
      maxBuffer: 1 << 26,
      timeout: 600_000,
    });

  return {
    w,

    /** Runs one of the program's own commands. */
    run: (...args) => offline([agent.command[0], ...args]),

    /** Runs `sluice install`, and adds `servers` of the user's, as the host's file has them. */
    async install(servers) {
      assert.equal((await w.cli(["install", agent.host])).status, 0);
      agent.addServers?.(settings, servers);
    },

    /** The model makes `steps`. Returns the requests that it got, and each step's result as JSON. */
    async converse(steps) {
      const model = [`${repository}/tests/slow/mocks/model.js`, port, name, JSON.stringify(steps)];
      const { stdout, stderr } = await offline([process.execPath, ...model, ...agent.command]);
      const requests = JSON.parse(stdout);
      assert.ok(requests.length > steps.length, stderr);
      const results = requests.slice(1).map((body) => JSON.stringify(agent.lastResult(body)));
      return { requests, results };
    },
  };
}
