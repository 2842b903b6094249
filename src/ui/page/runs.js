// The project's runs, and one run in full.
import { auditTable } from "./audit.js";
import {
  ask,
  badge,
  button,
  code,
  el,
  empty,
  field,
  filtered,
  loading,
  messageOf,
  ownerFields,
  runLink,
  set,
  size,
  table,
  when,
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

/** @type {(owner: string) => import("./parts.js").Column<Run>[]} */
const columnsFor = (owner) => [
  ["Run", ({ id }) => runLink(id, owner), "name"],
  ["Time", (run) => when(run.createdMs), "brief"],
  ["Tool", (run) => run.tool, "name"],
  ["Script", (run) => run.label, "clipped"],
  ["Ending", endingOf, "brief"],
  ["Produced", (run) => size(run.producedBytes), "number"],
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
    ),
  );
  return el("div", el("h1", "Runs"), list);
}

/**
 * The arguments for the page after a reply of ctx_search, if there is one.
 * @param {string} text
 * @returns {object | undefined}
 */
function nextPage(text) {
  const [, lines] = text.match(/\nctx_search\(.*"lines":"([\d-]+)"\}\)$/) ?? [];
  const [, page, pages] = text.match(/^.*page (\d+) of (\d+)/) ?? [];
  return +page < +pages ? { page: +page + 1 } : lines ? { lines } : undefined;
}

/**
 * A run's stored output, a page at a time, as ctx_search gives it.
 * @param {{source: string, owner: string}} run
 * @param {string} find
 * @param {string} by the argument of ctx_search that `find` is
 */
async function output(run, find, by) {
  const box = code();
  const params = find ? { ...run, [by]: find } : { ...run, lines: "1-" };
  const more = button("Show more", grow);
  async function grow() {
    set(more, { hidden: true });
    const { text } = await ask("search", params).catch((error) => ({ text: messageOf(error) }));
    const next = nextPage(text);
    box.append(el("span", `${text.replace(/\nctx_search\(.*\)$/, "")}\n`));
    Object.assign(params, next);
    set(more, { hidden: !next });
  }
  await grow();
  return el("div", box, more);
}

/**
 * @param {string} id
 * @param {string} owner
 */
export async function runView(id, owner) {
  const run = await ask("run", { id, owner });
  const facts = [
    run.tool,
    run.language,
    `from ${run.caller}`,
    when(run.createdMs),
    `${run.durationMs} ms`,
  ];
  const search = [
    field("Find", "find", "in the full output"),
    field("As", "by", { query: "words", grep: "a pattern", lines: "lines, such as 120-180" }),
  ];
  const produced = run.producedBytes
    ? filtered(search, ({ find, by }) => output({ source: id, owner }, find, by))
    : el("p.faint", "It printed nothing.");
  const calls = () =>
    auditTable({ run: id, caller: run.caller, event: "call" }, el("p.faint", "It made none."));
  return el(
    "div",
    el("h1", `Run ${id} `, endingOf(run)),
    el("p.faint", facts.filter(Boolean).join(" · ")),
    /:|.{25}/.test(run.ending) && el("p.fault", run.ending),
    run.script && el("section", el("h2", "Script"), code(run.script)),
    el(
      "div.pair",
      el("section", el("h2", "Produced ", el("span.faint", size(run.producedBytes))), produced),
      el(
        "section",
        el("h2", "Sent to the model ", el("span.faint", size(run.returnedBytes))),
        code(run.reply),
      ),
    ),
    el("section", el("h2", "Upstream calls"), loading(calls)),
  );
}
