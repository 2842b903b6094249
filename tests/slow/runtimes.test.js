import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { hasProgram, repository, unless, world } from "../e2e/harness.js";
import { checkJavaScript } from "../e2e/javascript.js";

const node18 = `${repository}.deps/node18/bin`;

test("JavaScript works on Node 18", unless(fs.existsSync(node18), "Node 18"), (t) =>
  checkJavaScript(t, { PATH: `${fs.realpathSync(node18)}:/usr/bin:/bin` }),
);

test("JavaScript works on the system's Node", (t) => checkJavaScript(t, { PATH: "/usr/bin:/bin" }));

for (const [language, code] of [
  ["ruby", "puts 6 * 7"],
  ["fish", "math 6 x 7"],
  ["java", "class Any { public static void main(String[] a) { System.out.println(42); } }"],
]) {
  test(`${language} runs`, unless(hasProgram(language), language), async (t) => {
    const { run } = await world(t).connect();
    assert.equal((await run(language, code)).text, "42\n");
  });
}
