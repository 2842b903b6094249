// Each upstream's health, and the class of each of its tools.
import {
  ask,
  badge,
  button,
  counted,
  el,
  empty,
  field,
  filtered,
  loading,
  pagesOf,
  table,
} from "./parts.js";

/**
 * @typedef {{name: string, class: keyof classes, reason: string}} Tool
 * @typedef {{name: string, isApi: boolean, error?: string, tools: Tool[]}} Upstream
 */

const classes = /** @type {const} */ ({
  read: ["good", "any script may call it"],
  allow: ["warn", "writes without asking"],
  ask: ["plain", "needs your approval"],
  deny: ["bad", "hidden and refused"],
});

/** @type {import("./parts.js").Column<Tool>[]} */
const columns = [
  ["Tool", (tool) => tool.name, "code"],
  [
    "Class",
    (tool) =>
      el(
        "span",
        badge(tool.class, classes[tool.class][0]),
        " ",
        el("span.faint", classes[tool.class][1]),
      ),
  ],
  ["Decided by", (tool) => tool.reason],
];

/**
 * @param {Upstream} upstream
 * @param {boolean} isChecked whether it was asked just now
 * @param {string} wanted part of a tool's name
 */
async function card({ name, isApi, error, tools }, isChecked, wanted) {
  const health = error
    ? badge("failing", "bad")
    : isChecked
      ? badge("healthy", "good")
      : badge("not checked", "plain");
  const shown = tools.filter((tool) =>
    `${name}.${tool.name}`.toLowerCase().includes(wanted.toLowerCase()),
  );
  return el(
    "article",
    el("h2", name, " ", health),
    el("p.faint", `${isApi ? "HTTP API" : "MCP server"} · ${counted(tools.length, "tool")}`),
    error && el("p.fault", error),
    await table(columns, pagesOf(shown)),
  );
}

/** @param {boolean} live */
async function survey(live) {
  /** @type {Upstream[]} */
  const upstreams = await ask("upstreams", { live });
  if (upstreams.length === 0) {
    return empty(
      "No upstreams",
      "Add one with ",
      el("code", "sluice add"),
      ", or bring your agent's over with ",
      el("code", "sluice import"),
      ".",
    );
  }
  return filtered([field("Tool", "tool", "any name")], async ({ tool }) =>
    el(
      "div.cards",
      ...(await Promise.all(upstreams.map((upstream) => card(upstream, live, tool)))),
    ),
  );
}

export function upstreamsView() {
  const list = el(
    "div",
    loading(() => survey(false)),
  );
  const check = button("Check health", () => list.replaceChildren(loading(() => survey(true))));
  return el("div", el("div.heading", el("h1", "Upstreams"), check), list);
}
