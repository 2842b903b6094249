// The server behind `sluice ui`. tests/slow/ui.test.js drives the page in a browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";
import { eventually } from "./harness.js";
import { office, visit } from "./office.js";
import { launch } from "./ui.js";

/** fetch() would not let a test choose Host or Origin. */
async function send(url, { body, method = body ? "POST" : "GET", headers } = {}) {
  const text = typeof body === "object" ? JSON.stringify(body) : body;
  const [response] = await once(
    http.request(url, { method, headers, agent: false }).end(text),
    "response",
  );
  const answer = String(Buffer.concat(await response.toArray()));
  return { status: response.statusCode, headers: response.headers, text: answer };
}

async function start(t) {
  const place = office(t);
  const agent = await visit(place.w);
  const { address } = await launch(place.w);
  const ask = async (action, body = {}) => {
    const { status, text } = await send(address + action, { body });
    assert.equal(status, 200, text);
    return JSON.parse(text);
  };
  return { ...place, agent, address, ask };
}

test("the address is shown only on a terminal, and never to a script", async (t) => {
  const { w } = office(t);
  const piped = await w.cli(["ui"]);
  assert.deepEqual([piped.status, piped.stdout], [1, ""]);
  assert.match(piped.stderr, /DENIED: .*only on a terminal/);
  assert.match((await (await w.connect()).sh("sluice ui")).text, /DENIED: a script cannot/);

  const [first, second] = [await launch(w), await launch(w)];
  assert.match(first.address, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  assert.notEqual(new URL(first.address).pathname, new URL(second.address).pathname);
});

test("nothing is shown or approved without the token, or for another site", async (t) => {
  const { agent, address, ask, desk, audit } = await start(t);
  await agent.direct("desk.put", { n: 1 });
  const [{ id }] = (await ask("waiting")).requests;
  const body = { id, approved: true };
  const { origin, port } = new URL(address);

  for (const base of [
    `${origin}/`,
    `${origin}//`,
    `${origin}/${"0".repeat(32)}/`,
    `${address.slice(0, -2)}/`,
  ]) {
    assert.equal((await send(base)).status, 403);
    assert.equal((await send(`${base}decide`, { body })).status, 403);
  }
  for (const headers of [
    { Host: `site.example:${port}` },
    { Origin: "https://site.example" },
    { Origin: "http://127.0.0.1:1" },
    { Origin: "null" },
  ]) {
    assert.equal((await send(`${address}decide`, { body, headers })).status, 403);
  }
  assert.equal((await send(`${address}decide?id=${id}&approved=true`)).status, 404);
  assert.match((await agent.direct("desk.put", { n: 1 })).text, /^NEEDS_APPROVAL/);
  assert.deepEqual(desk.calls(), []);

  assert.equal((await send(`${address}decide`, { body, headers: { Origin: origin } })).status, 200);
  assert.equal((await agent.direct("desk.put", { n: 1 })).text, "put ok");
  assert.equal((await audit("--outcome", "sending"))[0].approvedVia, "web");
  assert.equal((await send(`${address}decide`, { body })).status, 404, "an answer is given once");
});

test("the page comes with a strict policy, and only its own files are served", async (t) => {
  const { address } = await launch(office(t).w);
  const { status, headers } = await send(address);
  assert.equal(status, 200);
  assert.match(headers["content-security-policy"], /default-src 'none'.*frame-ancestors 'none'/);
  assert.doesNotMatch(headers["content-security-policy"], /unsafe/);
  assert.equal((await send(`${address}..%2f..%2f..%2fsdk%2fnode.cjs`)).status, 404);
});

test("a bad request gets an error, and leaves the question waiting", async (t) => {
  const { agent, address, ask } = await start(t);
  await agent.direct("desk.put");
  const [{ id }] = (await ask("waiting")).requests;
  for (const [action, body, wanted] of [
    ["decide", "{", /^BAD_JSON/],
    ["decide", "[]", /^BAD_ARGUMENTS/],
    ["decide", { id, approved: "yes" }, /^BAD_ARGUMENTS/],
    ["run", { id: "r999" }, /^NOT_FOUND/],
    ["runs", { owner: "../.." }, /^NOT_FOUND/],
    ["apply", {}, /^NOT_FOUND/],
    ["launch", {}, /^NOT_FOUND/],
  ]) {
    assert.match((await send(address + action, { body })).text, wanted);
  }
  assert.equal((await ask("waiting")).requests.length, 1);
});

test("a draft that has changed since it was shown is not applied", async (t) => {
  const { w, agent, address, ask } = await start(t);
  await agent.sh("echo one > a.txt", { sandbox: "draft" });
  const [{ id }] = (await ask("waiting")).drafts;
  const seen = await ask("draft", { id });
  await agent.sh("echo two > b.txt", { sandbox: "draft" });
  assert.match(
    (await send(`${address}apply`, { body: { id, digest: seen.digest } })).text,
    /^CONFLICT/,
  );
  assert.equal(w.sh("ls"), "");

  await ask("apply", { id, digest: (await ask("draft", { id })).digest });
  assert.equal(w.sh("cat a.txt b.txt"), "one\ntwo\n");
});

test("a gateway's callers have runs and drafts of their own, and a diff has its size", async (t) => {
  const token = "decoy-token-for-ada";
  const { w, agent, ask, configure } = await start(t);
  configure({ gateway: { tokens: { ada: token }, execute: true } });
  await agent.sh("echo mine > a.txt", { sandbox: "draft" });
  const ada = await w.connect({ url: (await w.gateway()).url, token });
  await ada.sh("echo hers | tee b.txt", { sandbox: "draft" });

  assert.deepEqual(await ask("callers"), ["ada"]);
  assert.deepEqual(
    (await ask("waiting")).drafts.map(({ owner, id }) => [owner, id]),
    [
      ["", "r1"],
      ["ada", "r1"],
    ],
  );
  const [diff, run] = await eventually(() =>
    ask("runs", { owner: "ada" }).then((runs) => runs.length === 2 && runs),
  );
  assert.equal(run.label, "echo hers | tee b.txt");
  assert.match((await ask("search", { owner: "ada", source: "r1" })).text, /hers$/);

  const review = await ask("draft", { owner: "ada", id: "r1" });
  assert.equal(diff.producedBytes, review.diff.length);
  await ask("apply", { owner: "ada", id: "r1", digest: review.digest });
  assert.equal(w.sh("ls"), "b.txt\n");
});

test("what a person reads is not counted as sent to the model", async (t) => {
  const { w } = office(t);
  await w.cli(["exec", "sh", "seq 9000"]);
  const { address, stop } = await launch(w);
  const { text } = await send(`${address}search`, { body: { source: "r1", lines: "8000" } });
  assert.match(text, /8000: 8000/);
  await stop();
  const { tools } = JSON.parse((await w.cli(["stats", "--json"])).stdout);
  assert.deepEqual(
    tools.map(({ tool }) => tool),
    ["ctx_execute"],
  );
});
