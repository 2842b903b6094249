// Node's end of the bridge. It connects on the first request, and keeps the process alive only
// while a reply is owed.
"use strict";
const fs = require("node:fs");
const { createApi } = require("./api.cjs");

/** Sixteen digits where a number may stand. Most replies have none, and need no second look. */
const MAY_HOLD_BIG_INTEGER = /[:,[]-?\d{16,}[,\]}]/;

/** JSON.parse, with each integer past 2^53 as a BigInt. @param {string} text */
function parse(text) {
  if (!MAY_HOLD_BIG_INTEGER.test(text)) return JSON.parse(text);

  const mark = `big${Math.random()}:`;
  let inString = false;
  const marked = text.replace(/\\.|"|(?<=[:,[])-?\d{16,}(?=[,\]}])/g, (token) => {
    if (token === '"') inString = !inString;
    const isBig = !inString && token !== '"' && !Number.isSafeInteger(Number(token));
    return isBig ? `"${mark}${token}"` : token;
  });
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/** @type {import("node:net").Socket | undefined} */
let socket;

/** The start of a line whose end has not arrived. */
let partial = "";

/** @param {string} text */
function onData(text) {
  const lines = text.split("\n");
  lines[0] = partial + lines[0];
  partial = lines.pop() ?? "";
  for (const line of lines) api.receive(parse(line));
  if (!api.isWaiting()) socket?.unref();
}

function connect() {
  const net = require("node:net");
  const [key, ...path] = (process.env.CTX_BRIDGE ?? "").split(":");
  const opened = path.length ? net.connect(path.join(":")) : new net.Socket({ fd: Number(key) });
  if (path.length) opened.write(`${key}\n`);

  let cause = "it closed the bridge";
  opened.setEncoding("utf8").on("data", onData);
  opened.on("error", (error) => (cause = error.message));
  return opened.on("close", () => {
    socket = undefined;
    partial = "";
    api.failAll({ code: "FAILED", message: `cannot reach Sluice: ${cause}` });
  });
}

const api = createApi({
  send: (line) => void (socket ??= connect()).ref().write(`${line}\n`),
  toBase64: (bytes) => Buffer.from(bytes).toString("base64"),
  fromBase64: (text) => Buffer.from(text, "base64"),
  // A chart that the script has just drawn may lie where only the sandbox can see it.
  readOwnFile: (path) =>
    !/^r\d+$/.test(path) && fs.existsSync(path) ? fs.readFileSync(path) : undefined,
});

exports.tools = api.tools;
exports.ctx = api.ctx;
