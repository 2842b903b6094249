// Streams that are shared, slow, or closed in one direction only.
import assert from "node:assert/strict";
import net from "node:net";
import { test } from "node:test";
import { sluice, world } from "./harness.js";
import { listen, succeeds } from "./jails.js";

const ping = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
const pong = { jsonrpc: "2.0", id: 1, result: {} };

test("the server leaves the pipes and sockets that it shares blocking", (t) => {
  const share = `import os, socket, subprocess, sys
def serve(input, output):
    subprocess.run([sys.argv[1], "serve"], stdin=input, stdout=output, check=True)
    print(os.get_blocking(input), os.get_blocking(output))
(input, feed), (_, output) = os.pipe(), os.pipe()
os.close(feed)
serve(input, output)
ours, theirs = socket.socketpair()
ours.shutdown(socket.SHUT_WR)
serve(theirs.fileno(), theirs.fileno())`;
  const w = world(t, { files: { "share.py": share } });
  assert.equal(w.sh(`python3 share.py ${sluice}`), "True True\nTrue True\n");
});

test("the server answers from a file into a file, and ends on an input that has nothing", (t) => {
  const w = world(t, { files: { requests: " ".repeat(200_000) + ping } });
  w.sh(`${sluice} serve <requests >replies`);
  assert.deepEqual(JSON.parse(w.read("replies")), pong);
  for (const input of ["</dev/null", "<&-", "<."])
    assert.equal(w.sh(`${sluice} serve ${input}`), "");
});

test("the proxy loses nothing to a slow reader, and passes on the end of each direction", async (t) => {
  const echo = net.createServer({ allowHalfOpen: true }, async (socket) => {
    await new Promise((resolve) => setTimeout(resolve, 200));
    const parts = [];
    socket.on("data", (part) => parts.push(part));
    socket.on("end", () => socket.end(Buffer.concat(parts)));
  });
  const port = await listen(t, echo);
  const { run } = await world(t, {
    config: { sandbox: { network: [`localhost:${port}`] } },
  }).connect();
  const code = `import os, socket, time
sent = os.urandom(24 << 20)
with socket.create_connection(("127.0.0.1", ${port})) as peer:
    peer.sendall(sent)
    peer.shutdown(socket.SHUT_WR)
    time.sleep(0.2)
    print(peer.makefile("rb").read() == sent)`;
  assert.equal(await succeeds(run("python", code)), "True\n");
});
