// What the tests of `sluice ui` share.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { eventually, sluice } from "./harness.js";

/** Starts `sluice ui` on a terminal. Returns the address it prints, and a way to press Ctrl-C. */
export async function launch(w, ...args) {
  const script = "import pty, sys; pty.spawn(sys.argv[1:])";
  const child = spawn("python3", ["-c", script, sluice, "ui", ...args], {
    cwd: w.project,
    env: w.env,
  });
  const closed = once(child, "close");
  let screen = "";
  child.stdout.on("data", (bytes) => (screen += bytes));
  child.stdin.on("error", () => {});
  const stop = () => (child.stdin.write("\x03"), closed);
  w.cleanup(stop);
  const [, address] = await eventually(() => screen.match(/Open (\S+)\r\n/));
  return { address, stop };
}
