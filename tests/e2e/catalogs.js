// What the tests and benchmarks of the catalog share.
import path from "node:path";
import { repository } from "./harness.js";

/** An entry of "mcpServers" that lists `tools`: an array, or JSON text. */
export function listed(world, name, tools, more = {}) {
  const text = typeof tools === "string" ? tools : JSON.stringify(tools);
  const file = world.write(path.join(world.root, `${name}.tools.json`), text);
  const mock = path.join(repository, "tests/e2e/mocks/listed.js");
  return { command: process.execPath, args: [mock, file], ...more };
}

/** The tools whose signatures a reply gives, in order, as "server.tool". */
export const namesIn = (text) => [...text.matchAll(/^tools\.(\S+) as /gm)].map(([, name]) => name);

/** `count` tools with distinct names, made of a few hundred words as a large API's are. */
export function manyTools(count) {
  const verbs = ["list", "get", "create", "update", "delete"];
  const nouns =
    "user group team drive file message event site task device report policy invoice order ticket note chat app role page".split(
      " ",
    );
  return Array.from({ length: count }, (_, i) => {
    const [verb, a, b] = [
      verbs[i % 5],
      nouns[Math.floor(i / 5) % 20],
      nouns[Math.floor(i / 100) % 20],
    ];
    return {
      name: `${verb}_${a}_${b}_v${Math.floor(i / 2000)}`,
      description: `${verb} the ${b} entries of a ${a}. Supports paging and filters (area ${i % 397}).`,
      inputSchema: {
        type: "object",
        properties: {
          [`${a}_id`]: { type: "string", description: `The id of the ${a}` },
          top: { type: "integer" },
        },
        required: [`${a}_id`],
      },
      annotations: { readOnlyHint: i % 5 < 2 },
    };
  });
}

/** The o200k tokens that a connected server costs before any call. */
export async function fixedTokens({ client }) {
  const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base");
  const { tools } = await client.listTools();
  return countTokens(JSON.stringify(tools)) + countTokens(client.getInstructions());
}

/** What tsc says of each text, taken as a file of its own; [] if all compile. */
export async function compileFaults(texts) {
  const { default: ts } = await import("typescript");
  const options = {
    strict: true,
    noEmit: true,
    types: [],
    lib: ["lib.es5.d.ts"],
    moduleDetection: ts.ModuleDetectionKind.Force,
  };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => texts[name.match(/^reply(\d+)\.ts$/)?.[1]] ?? readFile(name);
  const program = ts.createProgram(
    texts.map((_, i) => `reply${i}.ts`),
    options,
    host,
  );
  return ts.getPreEmitDiagnostics(program).map(({ file, start, messageText }) => {
    const message = ts.flattenDiagnosticMessageText(messageText, " ");
    return `${message} At: ${file?.text.slice(Math.max(0, start - 80), start + 80)}`;
  });
}
