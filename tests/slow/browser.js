// Debian's Chromium and Firefox. Puppeteer drives both: stock Firefox speaks only WebDriver BiDi,
// and Playwright needs commands of that which the ESR lacks.
import { execFileSync, spawnSync } from "node:child_process";
import os from "node:os";
import puppeteer from "puppeteer-core";
import { World, repository } from "../e2e/harness.js";

export const browsers = {
  chromium: { browser: "chrome", args: ["--disable-gpu", "--no-sandbox"] },
  "firefox-esr": { browser: "firefox" },
};

/** Starts this test file again where there is no network but loopback, unless that is so already. */
export function goOffline() {
  const addresses = Object.values(os.networkInterfaces()).flat();
  if (addresses.every(({ internal }) => internal)) return;
  const command = [process.execPath, ...process.execArgv, process.argv[1]];
  const { status } = spawnSync(`${repository}tests/e2e/offline.sh`, command, { stdio: "inherit" });
  process.exit(status ?? 1);
}

/** One of `browsers`, in a scratch home: {newPage, close}. */
export async function startBrowser(program) {
  const w = new World();
  const browser = await puppeteer.launch({
    ...browsers[program],
    executablePath: String(execFileSync("sh", ["-c", `command -v ${program}`])).trim(),
    env: w.env,
    defaultViewport: { width: 1100, height: 800 },
    timeout: 120_000,
  });
  w.cleanup(() => browser.close());
  return { newPage: () => browser.newPage(), close: () => w.end() };
}
