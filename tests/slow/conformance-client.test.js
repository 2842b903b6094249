// The official conformance suite, with Sluice as the client. conformance/client.yml has the excuses.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { test } from "node:test";
import { repository, sluice, unless, world } from "../e2e/harness.js";

const here = (name) => path.join(repository, "tests/slow", name);
const hasNode22 = parseInt(process.versions.node) >= 22;

// Each has a scenario that must have been run and passed, lest the selection be empty.
const selections = [
  ["--suite=all --spec-version=2026-07-28", "auth/authorization-server-migration"],
  ["--suite=all --spec-version=2025-11-25", "sse-retry"],
  ["--suite=backcompat", "auth/2025-03-26-oauth-endpoint-fallback"],
  ["--suite=extensions", "auth/client-credentials-basic"],
];

for (const [selection, witness] of selections) {
  test(`conformance client ${selection}`, unless(hasNode22, "Node 22"), async (t) => {
    const w = world(t);
    const args = [
      `--require=${here("conformance/loopback.cjs")}`,
      here("node_modules/@modelcontextprotocol/conformance/dist/index.js"),
      "client",
      ...selection.split(" "),
      `--command=node ${here("conformance/client-driver.js")}`,
      `--expected-failures=${here("conformance/client.yml")}`,
      "--timeout=300000",
    ];
    const options = { cwd: w.project, env: { ...w.env, SLUICE: sluice }, maxBuffer: 1 << 26 };
    const { error, stdout } = await new Promise((resolve) =>
      execFile(process.execPath, args, options, (error, stdout) => resolve({ error, stdout })),
    );
    assert.ok(!error, stdout.slice(stdout.indexOf("SUITE SUMMARY")) || error?.message);
    assert.match(stdout, new RegExp(`${witness}: [1-9]\\d* passed, 0 failed`));
  });
}
