// Runs a program in a network of its own, where one port of loopback leads to a test's Unix socket.
// Usage: offline.sh node relay.js PORT SOCKET COMMAND...
import { spawn } from "node:child_process";
import net from "node:net";
import { pipeline } from "node:stream";

const [port, socket, program, ...args] = process.argv.slice(2);

net
  .createServer((near) => pipeline(near, net.connect(socket), near, () => {}))
  .listen(port, "127.0.0.1", () =>
    spawn(program, args, { stdio: "inherit" }).on("close", (status) => process.exit(status ?? 1)),
  );
