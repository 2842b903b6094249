// The calls of the soak. Each checks its answer, and notes in `promised` what must be there at the end.
import assert from "node:assert/strict";

/** A reply that is an error, or none at all: allowed only while something is being broken. */
export class Refusal extends Error {}

async function ask(server, tool, given, options) {
  const reply = await server
    .call(tool, given, options)
    .catch((error) => ({ isError: true, text: error.message }));
  if (reply.isError) throw new Refusal(`${tool}: ${reply.text}`);
  return reply.text;
}

const query = (server, code) => ask(server, "ctx_query", { code });
const shell = (server, code, more) =>
  ask(server, "ctx_execute", { language: "shell", code, ...more });

/** A note about the store may follow the answer. */
const assertAnswer = (text, expected) => assert.equal(text.split("\n")[0], String(expected));

export async function checkOutput(server, { n, source }) {
  assert.match(await ask(server, "ctx_search", { source, lines: "1" }), new RegExp(`mark${n}\\b`));
}

export async function checkValue(server, { n, name }) {
  const loaded = parseInt(await query(server, `ctx.load("${name}")`));
  assert.ok(loaded >= n, `${name} went back from ${n} to ${loaded}`);
}

async function cancel(server, tool, given, n) {
  const signal = AbortSignal.timeout(n % 20);
  const reply = await server.call(tool, given, { signal }).catch((error) => {
    assert.match(error.message, /abort|timeout|closed|not connected/i);
  });
  if (reply?.isError) throw new Refusal(`${tool}: ${reply.text}`); // it broke before it was cancelled
  assert.equal(reply, undefined);
}

/** Each has its share of the calls, and gets {server, n, caller, promised}; `n` is never repeated. */
export const calls = [
  {
    share: 20,
    make: async ({ server, n }) => assertAnswer(await query(server, `${n} + 1`), n + 1),
  },
  { share: 15, make: async ({ server, n }) => assertAnswer(await shell(server, `echo ${n}`), n) },
  {
    share: 4,
    make: async ({ server }) =>
      assert.match(await ask(server, "ctx_tools", { query: "put" }), /desk\.put/),
  },
  {
    share: 15,
    async make({ server, n }) {
      const result = { content: [{ type: "text", text: `${n}` }] };
      assertAnswer(await query(server, `tools.desk.get(${JSON.stringify({ result })})`), n);
    },
  },
  {
    share: 12,
    async make({ server, n, promised }) {
      assertAnswer(await ask(server, "ctx_call", { tool: "desk.put", arguments: { n } }), "put ok");
      promised.writes.push(n);
    },
  },
  {
    share: 3,
    async make({ server, n, promised }) {
      assertAnswer(
        await shell(server, `sluice call desk.put '{"n":${n}}' >/dev/null && echo sent`),
        "sent",
      );
      promised.writes.push(n);
    },
  },
  {
    share: 3,
    async make({ server, n, promised }) {
      const staged = await query(server, `await tools.desk.put.stage({n: ${n}})`);
      const [, id] = staged.match(/ctx_apply\(\{"id":"(r\d+)"/) ?? [];
      if (!id) throw new Refusal(staged);
      await ask(server, "ctx_apply", { id });
      promised.writes.push(n);
      await server.call("ctx_apply", { id }).catch(() => {}); // which must send nothing
    },
  },
  {
    share: 5,
    async make({ server, n, promised }) {
      const preview = await shell(server, `echo mark${n}; seq 5000`);
      const [, source] = preview.match(/ctx_search\(\{"source":"(r\d+)"/) ?? [];
      if (!source) throw new Refusal(preview);
      promised.outputs.push({ n, source });
    },
  },
  {
    share: 3,
    async make({ server, n, promised }) {
      const source = `note-${n}`;
      await ask(server, "ctx_index", { content: `mark${n}\n${"some words ".repeat(200)}`, source });
      promised.outputs.push({ n, source });
    },
  },
  {
    share: 8,
    async make({ server, n, promised: { outputs } }) {
      if (outputs.length > 0) await checkOutput(server, outputs[n % outputs.length]);
    },
  },
  {
    share: 1,
    async make({ server, promised: { outputs } }) {
      const { n } = outputs.at(-1) ?? {};
      if (n)
        assert.match(
          await ask(server, "ctx_search", { query: `mark${n}` }),
          new RegExp(`1: mark${n}\\b`),
        );
    },
  },
  {
    share: 6,
    async make({ server, n, caller: name, promised }) {
      await query(server, `await ctx.save("${name}", ${n})`);
      promised.values.set(name, { n, name });
    },
  },
  {
    share: 1,
    async make({ server }) {
      const [id] = (await shell(server, "sleep 600", { background: true })).match(/\br\d+\b/);
      await server.call("ctx_job", { id, stop: true }).catch(() => {});
    },
  },
  {
    share: 2,
    make: ({ server, n }) =>
      cancel(
        server,
        "ctx_execute",
        { language: "shell", code: "setsid sleep 600 & seq 9000; sleep 600" },
        n,
      ),
  },
  {
    share: 2,
    make: ({ server, n }) =>
      cancel(server, "ctx_query", { code: "for (;;) await tools.desk.get({})" }, n),
  },
];
