// What reaches standard output and standard error: on a terminal, in a pipe, and when writing fails.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { eventually, processesWith, sluice, world } from "./harness.js";
import { office, readOnly, tool } from "./office.js";

const hostile = "a\u009bb\u202ec\u2066d\u200be\u2028f\u{e0041}g";
const escaped = String.raw`a\u009bb\u202ec\u2066d\u200be\u2028f\udb40\udc41g`;
const obeyed = /(?![\r\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

const request = (id, method, params) =>
  JSON.stringify({ jsonrpc: "2.0", id, method, params }) + "\n";
const shell = (id, code) =>
  request(id, "tools/call", { name: "ctx_execute", arguments: { language: "shell", code } });
const ids = [...Array(200).keys()];
const listings = ids.map((id) => request(id, "tools/list")).join("");
const parseLines = (text) => text.split("\n").slice(0, -1).map(JSON.parse);

test("no command hands a terminal a character that it would obey", async (t) => {
  const { w, terminal } = office(t, {
    tools: [tool("get", { ...readOnly, description: hostile })],
  });
  w.write(`docs/${hostile}.md`, "# Walrus\nThe walrus sleeps.\n");
  w.write("text", hostile);
  await w.cli(["index", "docs"]);
  for (const args of [
    ["exec", "shell", "cat text"],
    ["query", `return ${JSON.stringify(hostile)}`],
    ["search", "walrus"],
    [
      "call",
      "desk.get",
      JSON.stringify({ result: { content: [{ type: "text", text: hostile }] } }),
    ],
    ["call", `desk.${hostile}`],
    ["hook", hostile],
    ["stats", "--project", `${hostile}/missing`],
    [hostile],
  ]) {
    const screen = await terminal(args, "");
    assert.doesNotMatch(screen, obeyed, args[0]);
    assert.match(screen, /\\u202ec/, args[0]);
  }
});

test("a pipe gets the exact text, and JSON on a terminal keeps its meaning", async (t) => {
  const { w, terminal } = office(t);
  w.write("text", hostile);
  assert.equal((await w.cli(["exec", "shell", "cat text"])).stdout, `${hostile}\n`);
  assert.equal(await terminal(["exec", "shell", "cat text"], ""), `${escaped}\r\n`);

  w.write("requests", request(hostile, "ping"));
  const screen = await terminal(["-c", '"$SLUICE" serve <requests'], "", "sh");
  assert.doesNotMatch(screen, obeyed);
  assert.equal(JSON.parse(screen).id, hostile);

  const mixed = await terminal(["-c", '"$SLUICE" "$(cat text)" | cat'], "", "sh");
  assert.ok(mixed.includes(escaped), "standard error is guarded when only it is a terminal");
});

test("ordinary writing in any script reaches a terminal unchanged, however long", async (t) => {
  const { w, terminal } = office(t);
  const text = "Müller\u00a0日本語 می\u200cخواهم 👩\u200d💻 ❤\ufe0f\t".repeat(250) + ".";
  w.write("text", text);
  assert.equal(await terminal(["exec", "shell", "cat text"], ""), `${text}\r\n`);
});

test("a command whose output cannot be written says so, and fails", async (t) => {
  const w = world(t, { files: { requests: request(1, "ping") } });
  for (const command of [
    "--version",
    "exec --help",
    "query 'return 1'",
    "stats --json",
    "serve <requests",
  ]) {
    const run = (redirection) => w.sh(`${sluice} ${command} 2>&1 ${redirection} || echo "[$?]"`);
    assert.equal(run(">/dev/null"), "", command);
    assert.match(run(">/dev/full"), /^sluice: FAILED: .*No space left on device\n\[1\]/, command);
    assert.match(run(">&-"), /^sluice: FAILED: .*Bad file descriptor\n\[1\]/, command);
  }
});

test("a command whose reader has left ends quietly, as after SIGPIPE", async (t) => {
  const w = world(t);
  const script =
    "import os, sys; r, w = os.pipe(); os.dup2(w, 1); os.execv(sys.argv[1], sys.argv[1:])";
  w.command = ["python3", "-c", script, sluice];
  assert.deepEqual(await w.cli(["query", "return 1"]), { status: 141, stdout: "", stderr: "" });
});

test("every reply is written before exit, though nothing is read until the input has closed", async (t) => {
  const w = world(t, { files: { requests: listings } });
  for (const start of [`cat requests | ${sluice} serve`, `${sluice} serve <requests`]) {
    w.sh(`{ ${start}; echo $? >status; } | { sleep 0.3; cat >replies; }`);
    assert.deepEqual(
      parseLines(w.read("replies")).map((reply) => reply.id),
      ids,
    );
    assert.equal(w.read("status"), "0\n");
  }
});

test("finished replies are written after SIGTERM too", async (t) => {
  const w = world(t);
  const { child, closed } = w.spawn(["serve"]);
  const marker = `sleep 600.${process.pid}`;
  child.stdin.write(listings + shell("last", `sh -c '${marker}; :'`));
  await eventually(() => processesWith(marker).length > 0);
  child.kill();
  await eventually(() => processesWith(marker).length === 0);
  const replies = parseLines(String(Buffer.concat(await child.stdout.toArray())));
  assert.equal(replies.filter((reply) => reply.result).length, ids.length);
  assert.match(replies.at(-1).error.message, /^CANCELLED: /);
  assert.equal(await closed, 0);
});

test("a call that outlasts the input is ended, and answered with an error", async (t) => {
  const w = world(t);
  const { status, stdout } = await w.cli(["serve"], { input: shell(1, "sleep 600") });
  assert.match(JSON.parse(stdout).error.message, /^CANCELLED: the server stopped/);
  assert.equal(status, 0);
});

test("a server whose client stops reading fails", async (t) => {
  const { child, closed } = world(t).spawn(["serve"]);
  await once(child.stdout.destroy(), "close");
  child.stdin.write(request(1, "ping"));
  assert.match(String(Buffer.concat(await child.stderr.toArray())), /replies were not written/);
  assert.equal(await closed, 1);
});
