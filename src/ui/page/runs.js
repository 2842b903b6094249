// The project's runs, and one run in full.
import { auditTable } from "./audit.js";
import {
  ask,
  badge,
  code,
  el,
  empty,
  field,
  filtered,
  loading,
  moreButton,
  ownerFields,
  passFocus,
  runLink,
  size,
  table,
  when,
  whileShown,
} from "./parts.js";

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {number} createdMs
 * @property {string} tool
 * @property {string} label
 * @property {string} ending
 * @property {number} failed
 * @property {number} producedBytes
 * @property {number} returnedBytes
 */

/** @param {Run} run */
const endingOf = ({ ending, failed }) =>
  badge(ending.split(":")[0].slice(0, 24), failed ? "bad" : ending === "running" ? "warn" : "good");

/** A job's output is measured when it ends. @param {Run} run */
const producedBy = (run) => (run.ending === "running" ? "" : size(run.producedBytes));

/** @type {(owner: string) => import("./parts.js").Column<Run>[]} */
const columnsFor = (owner) => [
  ["Run", ({ id }) => runLink(id, owner), "name"],
  ["Time", (run) => when(run.createdMs), "brief"],
  ["Tool", (run) => run.tool, "name"],
  ["Script", (run) => run.label, "clipped"],
  ["Ending", endingOf, "brief"],
  ["Produced", producedBy, "number"],
  ["Sent", (run) => size(run.returnedBytes), "number"],
];

export async function runsView() {
  const fields = [
    field("Show", "failed", { "": "All runs", yes: "Failed runs" }),
    ...(await ownerFields()),
  ];
  const list = filtered(fields, ({ failed, owner = "" }) =>
    table(
      columnsFor(owner),
      (last) => ask("runs", { owner, before: last?.id, failed: !!failed }),
      failed
        ? empty("No run has failed")
        : empty("No runs in this project yet", "Try ", el("code", "sluice exec sh 'git log'"), "."),
      (run) => run.id,
    ),
  );
  return el("div", el("h1", "Runs"), list);
}

/**
 * Takes a reply of ctx_search apart: its text, and the arguments for the next page, if there is one.
 * @param {string} reply
 * @returns {{text: string, next?: object}}
 */
function readPage(reply) {
  const [, text, call] = reply.match(/^([^]*)\nctx_search\((\{.*\})\)$/) ?? [];
  if (call) return { text, next: { page: 1, ...JSON.parse(call) } };
  const [, page, pages] = reply.match(/^.*page (\d+) of (\d+)/) ?? [];
  return { text: reply, next: +page < +pages ? { page: +page + 1 } : undefined };
}

/**
 * A run's stored output, a page at a time.
 * @param {{source: string, owner: string}} run
 * @param {string} find
 * @param {string} by the argument of ctx_search that `find` is
 */
async function output(run, find, by) {
  const box = code();
  const params = { ...run, ...(find ? { [by]: by === "query" ? [find] : find } : { lines: "1-" }) };
  async function grow() {
    const { text, next } = readPage((await ask("search", params)).text);
    box.append(el("span", `${text}\n`));
    Object.assign(params, next);
    return !!next;
  }
  return el("div", box, await moreButton(box, grow));
}

/**
 * The calls that an apply sends are logged under the run that staged them, which its reply names.
 * @param {Run & {caller: string, reply: string}} run
 * @param {string} owner
 */
function callsOf({ id, tool, caller, reply }, owner) {
  const batches = tool === "ctx_apply" ? [...reply.matchAll(/^Batch (r\d+):/gm)] : [];
  const staging = batches.at(-1)?.[1];
  const filter = { run: staging ?? id, writes: staging, here: "yes", caller, event: "call" };
  return el(
    "section",
    el("h2", "Upstream calls", staging && el("span.faint", " staged by ", runLink(staging, owner))),
    loading(() => auditTable(filter, el("p.faint", "It made none."))),
  );
}

/**
 * @param {string} id
 * @param {string} owner
 * @returns {Promise<HTMLElement>}
 */
export async function runView(id, owner) {
  const run = await ask("run", { id, owner });
  const isRunning = run.ending === "running";
  const facts = [
    run.tool,
    run.language,
    `from ${run.caller}`,
    when(run.createdMs),
    !isRunning && `${run.durationMs} ms`,
  ];
  const search = [
    field("Find", "find", "in the full output"),
    field("As", "by", { query: "words", grep: "a pattern", lines: "lines, such as 120-180" }),
  ];
  const produced =
    run.producedBytes || isRunning
      ? filtered(search, ({ find, by }) => output({ source: id, owner }, find, by))
      : el("p.faint", "It printed nothing.");
  const view = el(
    "div",
    el("h1", `Run ${id} `, endingOf(run)),
    el("p.faint", facts.filter(Boolean).join(" · ")),
    /:|.{25}/.test(run.ending) && el("p.fault", run.ending),
    run.script && el("section", el("h2", "Script"), code(run.script)),
    el(
      "div.pair",
      el("section", el("h2", "Produced ", el("span.faint", producedBy(run) || "so far")), produced),
      el(
        "section",
        el("h2", "Sent to the model ", el("span.faint", size(run.returnedBytes))),
        code(run.reply),
      ),
    ),
    callsOf(run, owner),
  );
  if (isRunning) {
    whileShown(view, async () => {
      if ((await ask("run", { id, owner })).ending === "running") return;
      const ended = await runView(id, owner);
      view.after(ended);
      passFocus(view, ended);
      view.remove();
    });
  }
  return view;
}
