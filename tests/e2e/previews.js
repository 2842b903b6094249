// What the tests of previews share.
import assert from "node:assert/strict";

export const lines = (count, line) =>
  Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");

export function assertPreview(text) {
  assert.ok(Buffer.byteLength(text) <= 4096, `${Buffer.byteLength(text)} B`);
  assert.match(text, /\nctx_\w+\(\{.*\}\)$/);
}

/** The preview of a command whose output is too long to come back whole. */
export async function preview(server, command) {
  const { text } = await server.sh(command);
  assertPreview(text);
  return text;
}
