// What JavaScript must do on every Node that we support.
import assert from "node:assert/strict";
import { world } from "./harness.js";

const files = {
  "package.json": '{"type": "module"}',
  "local.js": "export let count = 0; export const bump = () => count++;",
  "node_modules/old/index.js": "module.exports = 'old'",
  "node_modules/new/package.json": '{"type": "module", "exports": "./main.js"}',
  "node_modules/new/main.js": "export default 'new'",
};

const succeeding = [
  ["js", "console.log(require('old'))", "old"],
  ["js", "console.log((await import('new')).default)", "new"],
  ["js", "import n from 'new'; console.log(n, require('old'), await 1)", "new old 1"],
  ["js", "import {count, bump} from './local.js'; bump(); console.log(count)", "1"],
  ["js", "#!/usr/bin/env node\nfor (i of [1]) console.log(i); return; // import", "1"],
  ["js", "if (require.main === module) console.log('main')", "main"],
  ["js", "const require = 1, path = 2, fs = 3; console.log(require + path + fs)", "6"],
  ["js", "(async () => { await new Promise((r) => setTimeout(r, 5)); console.log(42) })()", "42"],
  ["js", "import fs from 'fs'; console.log(fs.readFileSync(0).length)", "0"],
  [
    "ts",
    "import n from 'new'; enum E { A }; const v: string = await n; console.log(v, E.A)",
    "new 0",
  ],
];

const failing = [
  [
    "js",
    "\nawait 1\nthrow new Error('late')",
    /^\[stderr\]\nError: late\n +at .*\[script\]:3:\d+\)?\nexit 1$/,
  ],
  ["js", "import 'old'\n\nnull.x", /^\[stderr\]\nTypeError: .*\n +at .*\[script\]:3:\d+\nexit 1$/],
  ["js", "1\nlet = = 2", /^\[stderr\]\nSyntaxError: .*\n +at \[script\]:2\nexit 1$/],
  ["js", "import 'old'\nlet = = 2", /\]:2\n[^]*SyntaxError[^]*\nexit 1$/],
  ["js", "Promise.reject(new Error('stray'))", /Error: stray[^]*\nexit 1$/],
  ["js", "await new Promise(() => {})", /never settled\nexit 13$/],
  ["js", "import 'old'; await new Promise(() => {})", /exit 13$/],
  ["js", "require('absent')", /Cannot find module 'absent'/],
  [
    "ts",
    "interface A {\n  a: 1\n}\nthrow new Error('typed')",
    /Error: typed\n +at .*\[script\]:4:/,
  ],
];

export async function checkJavaScript(t, env) {
  const { run } = await world(t, { files }).connect({ env });
  for (const [language, code, printed] of succeeding) {
    assert.equal((await run(language, code)).text, `${printed}\n`, code);
  }
  for (const [language, code, expected] of failing) {
    const { text, isError } = await run(language, code);
    assert.match(text, expected);
    assert.ok(isError);
  }
}
