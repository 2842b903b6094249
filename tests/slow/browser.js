// Chromium, kept from the network.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export function startBrowser() {
  return chromium.launch({
    executablePath: String(execFileSync("sh", ["-c", "command -v chromium"])).trim(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}
