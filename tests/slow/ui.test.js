import assert from "node:assert/strict";
import { after, test as plainTest } from "node:test";
import { eventually, hasProgram, unless } from "../e2e/harness.js";
import { office, visit } from "../e2e/office.js";
import { launch } from "../e2e/ui.js";
import { startBrowser } from "./browser.js";

const markup = `<img src=x onerror=alert(1)><b>bold</b>`;
const test = (name, body) => plainTest(name, unless(hasProgram("chromium"), "chromium"), body);

let browser;
after(async () => (await browser)?.close());

/** The page, open on a world with an agent in it. No test may make it throw or hold foreign markup. */
async function open(t) {
  const place = office(t);
  const agent = await visit(place.w);
  const { address, stop } = await launch(place.w);
  const page = await (await (browser ??= startBrowser())).newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security/.test(message.text()) && faults.push(message.text()),
  );
  place.w.cleanup(() => page.close());
  t.after(() => assert.deepEqual(faults, []));
  await page.goto(address);

  const shows = async (text) => {
    await page.getByText(text).first().waitFor();
    assert.equal(await page.locator("img, b").count(), 0);
  };
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const go = (name) => page.getByRole("link", { name }).first().click();
  return { ...place, agent, address, stop, page, shows, press, go };
}

test("every view says what will appear in it while it is empty", async (t) => {
  const { w, shows, go, stop } = await open(t);
  await shows("Nothing waits for you");
  w.configure({});
  for (const [view, text] of [
    ["Runs", "No runs in this project yet"],
    ["Savings", "Nothing measured yet"],
    ["Audit log", "The log is empty"],
    ["Upstreams", "No upstreams"],
  ]) {
    await go(view);
    await shows(text);
  }
  await stop();
  await shows("Sluice is not answering");
});

test("a call appears live with its exact arguments, and is approved by keyboard", async (t) => {
  const { w, agent, desk, page, shows } = await open(t);
  await shows("Nothing waits for you");
  const call = () => agent.direct("desk.put", { title: markup, to: "a\u202eb" });
  await call();
  await shows(`"title": "${markup}",`);
  await shows(String.raw`"to": "a\u202eb"`);
  assert.equal(await page.title(), "(1) Sluice");

  const focused = () => page.evaluate("document.activeElement.textContent");
  await eventually(async () => (await page.keyboard.press("Tab"), (await focused()) === "Approve"));
  await page.keyboard.press("Enter");
  await shows("Have the agent repeat the call");
  assert.equal((await call()).text, "put ok");
  assert.equal(desk.calls()[0].arguments.title, markup);
  assert.equal((await w.cli(["approve", "--json"])).stdout, "[]\n");
});

test("a batch is a table of every call; rejected it sends nothing, approved everything", async (t) => {
  const { agent, desk, page, shows, press } = await open(t);
  const id = await agent.stage(`for (let n = 0; n < 120; n++)
    await tools.desk.put.stage({ id: 2n ** 60n + BigInt(n), note: ${JSON.stringify(`${markup}, "]}:`)} })`);
  await agent.apply(id);
  await shows("Send 120 calls");
  await shows("1152921504606847095");
  assert.deepEqual(await page.locator("th").allTextContents(), ["#", "Tool", "id", "note"]);
  assert.deepEqual(await page.locator("tbody tr:last-child td").allTextContents(), [
    "120",
    "desk.put",
    "1152921504606847095",
    JSON.stringify(`${markup}, "]}:`),
  ]);

  await press("Reject");
  await shows("Rejected");
  assert.match((await agent.apply(id)).text, /^DENIED/);
  assert.deepEqual(desk.calls(), []);

  await agent.apply(id);
  await press("Approve");
  await shows("Approved");
  assert.equal((await agent.apply(id)).isError, false);
  assert.equal(desk.calls().length, 120);
});

test("a request that was answered elsewhere loses its buttons", async (t) => {
  const { agent, terminal, page, shows } = await open(t);
  await agent.direct("desk.put");
  await shows("Call desk.put");
  await terminal(["approve"], "n\n");
  await shows("No longer waiting");
  assert.equal(await page.getByRole("button").count(), 0);
});

test("a draft is a coloured diff, which can be discarded or applied", async (t) => {
  const { w, agent, page, shows, press } = await open(t);
  w.write("a.txt", "-- old\n");
  const draft = () => agent.sh(`echo '${markup}' > a.txt`, { sandbox: "draft" });
  await draft();
  await shows(`+${markup}`);
  assert.deepEqual(await page.locator(".removed, .added").allTextContents(), [
    "--- old\n",
    `+${markup}\n`,
  ]);
  await press("Discard");
  await shows("Discarded");
  assert.equal(w.read("a.txt"), "-- old\n");

  await draft();
  await page.locator("article:not(.settled) .added").waitFor();
  await agent.sh("echo more > b.txt", { sandbox: "draft" });
  await shows("+more");
  await press("Apply");
  await shows("Applied");
  assert.equal(w.sh("cat a.txt b.txt"), `${markup}\nmore\n`);
});

test("a run shows its script, calls, output and reply, and its output can be searched", async (t) => {
  const { agent, audit, page, shows, press, go } = await open(t);
  await agent.query(`await tools.desk.put({ q: "${markup}" }).catch(() => {});
    for (let n = 1; n <= 9000; n++) console.log(n === 2 ? "${markup}" : "row " + n)`);
  await eventually(async () => (await audit("--event", "call")).length);
  await go("Runs");
  await go("r1");
  await shows(`{"q":"${markup}"}`);

  const [produced, sent] = await page.locator(".pair section").all();
  await produced.getByText(`2: ${markup}`).waitFor();
  await sent.getByText('ctx_search({"source":"r1"').waitFor();
  assert.equal(await produced.getByText("1500: row 1500").count(), 0);
  await press("Show more");
  await shows("1500: row 1500");
  await page.getByLabel("Find").fill("4567");
  await shows("4567: row 4567");

  await agent.close(); // which writes its statistics
  await go("Savings");
  await shows("By day");
  assert.equal(await page.locator(".chart .bar").count(), 30);
  assert.match(
    await page.locator(".chart .bar").last().getAttribute("title"),
    /7\d\.\d KB kept out/,
  );
});

test("a gateway's caller has its own drafts, and runs with only its own calls", async (t) => {
  const token = "decoy-token-for-ada";
  const { w, agent, audit, configure, page, shows, press, go } = await open(t);
  configure({ gateway: { tokens: { ada: token }, execute: true } });
  const ada = await visit(w, { url: (await w.gateway()).url, token });
  await agent.query(`await tools.desk.put({ q: "mine" }).catch(() => "my output")`);
  await ada.query(`await tools.desk.put({ q: "hers" }).catch(() => "her output")`);
  await ada.sh("echo drafted > a.txt", { sandbox: "draft" });
  await shows("Edits drafted by r2 of ada");
  await shows("+drafted");
  await press("Apply");
  await shows("Applied");
  assert.equal(w.read("a.txt"), "drafted\n");

  await eventually(async () => (await audit("--event", "call")).length === 2);
  await go("Runs");
  await page.getByLabel("Caller").selectOption("ada");
  await page.locator('a[href="#runs/r1/ada"]').click();
  await shows("1: her output");
  await shows('{"q":"hers"}');
  assert.equal(await page.getByText('{"q":"mine"}').count(), 0);
});

test("the audit log is filtered and paged, and says when its chain is broken", async (t) => {
  const { agent, audit, sql, page, shows, press, go } = await open(t);
  await agent.query("for (let n = 0; n < 130; n++) await tools.desk.get({ n })");
  await eventually(async () => (await audit()).length === 131);
  await go("Audit log");
  await shows("Chain intact");
  await press("Show more");
  await eventually(async () => (await page.locator("tbody tr").count()) === 131);
  await page.getByLabel("Event").selectOption("run");
  await eventually(async () => (await page.locator("tbody tr").count()) === 1);

  sql("UPDATE records SET record = replace(record, 'desk', 'door') WHERE seq = 5");
  await page.reload();
  await shows("Chain not verified");
});

test("upstreams show their health and each tool's class", async (t) => {
  const { w, desk, page, shows, press, go } = await open(t);
  w.configure({ mcpServers: { desk: desk.entry, gone: { command: "/no/such/program" } } });
  await go("Upstreams");
  await press("Check health");
  await shows("healthy");
  await shows("failing");
  const rows = await page.locator("tbody tr").allInnerTexts();
  assert.match(rows.join("\n"), /^get\s+read .*annotation\nput\s+ask .*default$/);
});

test("without the token there is no page", async (t) => {
  const { address, page, shows } = await open(t);
  assert.equal((await page.goto(new URL(address).origin)).status(), 403);
  await shows("Open the whole address");
});
