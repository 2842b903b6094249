// Remote MCP servers, over each HTTP transport.
import assert from "node:assert/strict";
import net from "node:net";
import { eventually, hasProgram, testOnNode20 as test, unless, world } from "./harness.js";
import { answer, connectTo, listen, startRemote } from "./mocks/remote.js";

async function setUp(t, kind, { entry, ...options } = {}) {
  const w = world(t);
  const remote = await startRemote(w, kind, options);
  return { w, remote, ...(await connectTo(w, { url: remote.url, ...entry })) };
}

/** Has the next `times` calls of a tool met by `act` instead of the server. */
function spoil(remote, tool, times, act) {
  remote.intercept = (request, response, message) =>
    message?.params?.name === tool && times-- > 0 && (act(response, message, request), true);
}

for (const kind of ["modern", "legacy", "sse"]) {
  test(`${kind}: calls, headers, 10 MB, cancellation and changing tools`, async (t) => {
    const entry = { headers: { "X-Team": "a=b; c" } };
    const { remote, use, query, call } = await setUp(t, kind, { entry });
    assert.equal((await use("echo", { text: "é\n😀" })).text, "é\n😀");
    assert.equal(
      (await query("return (await tools.up.big({bytes: 1e7})).length")).text.trim(),
      "10000000",
    );

    const abort = new AbortController();
    const waiting = use("wait", {}, { signal: abort.signal });
    await eventually(() => remote.notebook.waits === 1);
    abort.abort();
    await assert.rejects(waiting);
    await eventually(() => remote.notebook.cancels === 1);

    await eventually(() =>
      remote.requests.some((r) => r.method === "GET" || r.text.includes("/listen")),
    );
    await use("grow");
    await eventually(async () =>
      (await call("ctx_tools", { query: "late" })).text.includes("up.late"),
    );
    assert.ok(remote.requests.every((request) => request.headers["x-team"] === "a=b; c"));
  });

  test(`${kind}: a server that has come back is usable at once`, async (t) => {
    const { remote, use } = await setUp(t, kind);
    assert.equal((await use("echo", { text: "a" })).text, "a");
    const drop = (socket) => socket.destroy();
    remote.server.on("connection", drop).closeAllConnections();
    remote.sessions.clear();
    assert.match((await use("echo", { text: "a" })).text, /^NETWORK_ERROR.*up: the connection to/);
    remote.server.off("connection", drop);
    assert.equal((await use("put", { note: "kept" })).text, "1");
  });
}

test("a forgotten session is renewed once, and each write is applied once", async (t) => {
  const { remote, use, close } = await setUp(t, "legacy", { json: true });
  await use("echo", { text: "a" });
  remote.sessions.clear();
  const replies = await Promise.all(["a", "b", "c"].map((note) => use("put", { note })));
  assert.ok(replies.every((reply) => !reply.isError));
  assert.deepEqual(remote.notebook.notes.toSorted(), ["a", "b", "c"]);
  assert.equal(remote.seen("initialize").length, 2);

  const error = { code: -32000, message: "Bad Request: No valid session ID provided" };
  spoil(remote, "put", 1, (response, { id }) =>
    answer(response, 400, { jsonrpc: "2.0", id, error }),
  );
  assert.equal((await use("put", { note: "d" })).text, "4");

  spoil(remote, "put", Infinity, (response) => answer(response, 404));
  assert.match((await use("put", { note: "e" })).text, /^UPSTREAM_ERROR.*HTTP 404/);

  await use("echo", { text: "a" });
  const session = remote.seen("echo").at(-1).headers["mcp-session-id"];
  assert.ok(remote.sessions.has(session));
  await close();
  await eventually(() => !remote.sessions.has(session), "the session is ended");
});

test("tools that changed while we were cut off are listed again", async (t) => {
  const { remote, use, call } = await setUp(t, "legacy");
  const knowsLate = async () =>
    (await call("ctx_tools", { query: "late" })).text.includes("up.late");
  await use("counts");
  assert.equal(await knowsLate(), false);
  remote.sessions.clear();
  remote.notebook.hasGrown = true;
  await use("counts");
  await eventually(knowsLate);
});

test("a server that changes eras is followed", async (t) => {
  const { remote, use } = await setUp(t, "modern");
  for (const kind of ["modern", "legacy", "modern"]) {
    remote.become(kind);
    assert.equal((await use("echo", { text: kind })).text, kind);
  }
});

test("a read is retried, and a write never is", async (t) => {
  const { remote, use } = await setUp(t, "modern");
  const faults = [
    (response) => answer(response, 503),
    (response) => answer(response, 429, "", { "retry-after": "0" }),
    (response) => response.destroy(),
  ];
  for (const [index, fault] of faults.entries()) {
    spoil(remote, "echo", 1, fault);
    assert.equal((await use("echo", { text: "a" })).text, "a");
    spoil(remote, "put", 1, fault);
    assert.ok((await use("put", { note: "a" })).isError);
    assert.equal(remote.seen("put").length, index + 1);
  }
  spoil(remote, "counts", Infinity, faults[1]);
  assert.match((await use("counts")).text, /HTTP 429/);
  assert.equal(remote.seen("counts").length, 3);
});

test("Retry-After is waited out, unless it is too long", async (t) => {
  const { remote, use } = await setUp(t, "modern");
  let until;
  remote.intercept = (_, response, message) => {
    if (message?.params?.name !== "echo") return false;
    until ??= Date.now() + 900;
    return Date.now() < until && answer(response, 429, "", { "retry-after": "1" });
  };
  assert.equal((await use("echo", { text: "a" })).text, "a");
  assert.equal(remote.seen("echo").length, 2);

  for (const wait of ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"]) {
    spoil(remote, "counts", 1, (response) =>
      answer(response, 429, "slow down", { "retry-after": wait }),
    );
    assert.ok((await use("counts")).text.includes(`slow down (Retry-After: ${wait})`));
  }
});

test("an exchange with no answer in it is never a success", async (t) => {
  const { remote, use } = await setUp(t, "legacy");
  const stream = { "content-type": "text/event-stream" };
  for (const fault of [
    [200],
    [202],
    [200, {}],
    [200, "<h1>Sign in</h1>", { "content-type": "text/html" }],
    [200, ": nothing\n\n", stream],
    [200, { jsonrpc: "2.0", id: 9999, result: { content: [] } }],
  ]) {
    spoil(remote, "put", 1, (response) => answer(response, ...fault));
    const reply = await use("put", { note: "a" });
    assert.ok(reply.isError);
    assert.match(reply.text, /^OUTCOME_UNKNOWN/);
  }
  assert.equal((await use("put", { note: "a" })).text, "1");
});

test("a stream that closes early is resumed, and the write is not repeated", async (t) => {
  const { remote, use } = await setUp(t, "legacy");
  const stream = { "content-type": "text/event-stream" };
  remote.intercept = (request, response, message) => {
    if (message?.params?.name === "put")
      return answer(response, 200, "id: e1\nretry: 1\ndata:\n\n", stream);
    if (request.headers["last-event-id"] !== "e1") return false;
    const result = { content: [{ type: "text", text: "resumed" }] };
    const reply = { jsonrpc: "2.0", id: remote.seen("put")[0].message.id, result };
    return answer(response, 200, `data: ${JSON.stringify(reply)}\r\n\r\n`, stream);
  };
  assert.equal((await use("put", { note: "a" })).text, "resumed");
  assert.equal(remote.seen("put").length, 1);
});

test("marked arguments travel as headers, which their text cannot break out of", async (t) => {
  const { remote, use } = await setUp(t, "modern");
  for (const zone of ["eu-1", "é", " a", "a\r\nX-Evil: 1", "=?base64?YQ==?="]) {
    assert.equal((await use("route", { zone })).isError, false, "the server compares them");
  }
  assert.equal(remote.seen("route")[0].headers["mcp-param-zone"], "eu-1");
  assert.ok(remote.requests.every((request) => !request.headers["x-evil"]));

  remote.notebook.zoneHeader = "Region";
  assert.equal((await use("route", { zone: "us" })).text, "us");
  assert.equal(remote.seen("route").at(-1).headers["mcp-param-region"], "us");
});

test("a refused key is not mistaken for a missing login", async (t) => {
  for (const name of ["Authorization", "X-Api-Key"]) {
    const { remote, use } = await setUp(t, "modern", { entry: { headers: { [name]: "decoy" } } });
    remote.intercept = (_, response) => answer(response, 401);
    assert.match((await use("counts")).text, /^UPSTREAM_ERROR.*HTTP 401; check its credentials/);
  }
});

test("a key is masked though the quoted answer is cut within it", async (t) => {
  const key = `canary${"7q".repeat(300)}`;
  const { remote, use } = await setUp(t, "modern", { entry: { headers: { "X-Api-Key": key } } });
  remote.intercept = (_, response) => response.writeHead(403).end(`bad key ${key}`);
  assert.match((await use("counts")).text, /HTTP 403: bad key \[secret\]…/);
});

test("an answer past the limit is refused, streamed or not", async (t) => {
  const { remote, use } = await setUp(t, "modern");
  const endless = Buffer.alloc(65 << 20, "data: x");
  for (const type of ["application/json", "text/event-stream"]) {
    spoil(remote, "counts", 1, (response) =>
      response.writeHead(200, { "content-type": type }).end(endless),
    );
    assert.match((await use("counts")).text, /^TOO_LARGE/);
  }
  assert.equal((await use("counts")).isError, false);
});

test("a header with a line break is refused before anything is sent", async (t) => {
  const { remote, use } = await setUp(t, "modern", { entry: { headers: { A: "b\r\nC: d" } } });
  assert.match((await use("counts")).text, /the header A holds a line break/);
  assert.equal(remote.requests.length, 0);
});

test("messages follow a redirect within the origin, and never leave it", async (t) => {
  const { w, remote, use } = await setUp(t, "modern", { entry: { headers: { "X-Key": "decoy" } } });
  const redirectTo = (location) => (request, response) =>
    request.url === "/mcp" && answer(response, 307, "", { location });
  remote.intercept = redirectTo("/mcp/");
  assert.equal((await use("put", { note: "a" })).text, "1");

  const other = await startRemote(w, "modern");
  remote.intercept = redirectTo(other.url);
  assert.match((await use("put", { note: "b" })).text, /HTTP 307; check its url/);

  remote.intercept = (_, response) =>
    answer(response, 200, `event: endpoint\ndata: ${other.url}\n\n`, {
      "content-type": "text/event-stream",
    });
  const old = await connectTo(w, { url: remote.url, type: "sse" });
  assert.match((await old.use("counts")).text, /another origin/);
  assert.equal(other.requests.length, 0);
});

test(
  "a private CA is trusted only when named, also through a proxy",
  unless(hasProgram("openssl"), "openssl"),
  async (t) => {
    const w = world(t);
    w.sh(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \\
    -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem`);
    const remote = await startRemote(w, "modern", {
      tls: { key: w.read("key.pem"), cert: w.read("ca.pem") },
    });
    const echo = async (entry) =>
      (await (await connectTo(w, { url: remote.url, ...entry })).use("echo", { text: "a" })).text;
    assert.match(await echo({}), /^NETWORK_ERROR.*certificate/);

    const proxy = await listen(w, (_, response) => answer(response, 405));
    const tunnels = [];
    proxy.server.on("connect", (request, near) => {
      tunnels.push(request.url);
      const far = net.connect(remote.port, "127.0.0.1", () =>
        near.write("HTTP/1.1 200 OK\r\n\r\n"),
      );
      for (const [from, to] of [
        [near, far],
        [far, near],
      ])
        from.on("error", () => to.destroy()).pipe(to);
    });
    const caFile = `${w.project}/ca.pem`;
    assert.equal(await echo({ caFile }), "a");
    assert.equal(tunnels.length, 0);
    assert.equal(await echo({ caFile, proxy: proxy.origin }), "a");
    assert.equal(tunnels[0], `127.0.0.1:${remote.port}`);
  },
);

test("the environment's proxy is not used for loopback", async (t) => {
  const w = world(t);
  const remote = await startRemote(w, "modern");
  const proxy = await listen(w, (_, response) => answer(response, 502));
  const { use } = await connectTo(w, { url: remote.url }, { env: { http_proxy: proxy.origin } });
  assert.equal((await use("echo", { text: "a" })).text, "a");
});
