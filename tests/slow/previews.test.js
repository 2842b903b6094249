import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { hasProgram, unless, world } from "../e2e/harness.js";
import { lines, preview } from "../e2e/previews.js";

const manifest = '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n';

/** Runs cargo on a library. The toolchain is found here, as the scratch home has none. */
async function cargo(t, source, verb) {
  const toolchain = String(execFileSync("rustc", ["--print", "sysroot"])).trim();
  const files = { "Cargo.toml": manifest, "src/lib.rs": source };
  const w = world(t, { files, config: { sandbox: { read: [toolchain] } } });
  return preview(await w.connect(), `PATH=${toolchain}/bin:$PATH cargo ${verb} --offline`);
}

const needsCargo = unless(hasProgram("cargo"), "cargo");

test("cargo test: the panic and the totals", needsCargo, async (t) => {
  const check = (n) =>
    `#[test] fn handles_error_${n}() { assert_eq!(${n === 234 ? 41 : 42}, 42); }`;
  const text = await cargo(t, lines(600, check), "test");
  assert.match(text, /handles_error_234.* panicked at/);
  assert.match(text, /left: .?41.*\n.*right: .?42/);
  assert.match(text, /599 passed; 1 failed/);
});

test("cargo build: the error among hundreds of warnings", needsCargo, async (t) => {
  const body = (n) => (n === 70 ? "let a = vec![1]; drop(a); drop(a);" : `let spare${n} = 1;`);
  const text = await cargo(
    t,
    lines(200, (n) => `pub fn f${n}() { ${body(n)} }`),
    "build",
  );
  assert.match(text, /error\[E0382\]: use of moved value: `a`\n.*src\/lib\.rs:71/);
  assert.match(text, /could not compile/);
});
