// Bytes that were kept out of the context, by day and by tool.
import {
  ask,
  counted,
  el,
  empty,
  field,
  filtered,
  ownerFields,
  pagesOf,
  set,
  size,
  table,
} from "./parts.js";

/** @typedef {{calls: number, producedBytes: number, returnedBytes: number, day: string, tool: string}} Use */

/** @param {Use} use */
const keptOut = (use) => Math.max(use.producedBytes - use.returnedBytes, 0);

/** @param {Use[]} uses */
const largest = (uses) => Math.max(1, ...uses.map((use) => keptOut(use) + use.returnedBytes));

/**
 * @param {Use} use
 * @param {number} scale the bytes of a full bar
 */
function bar(use, scale) {
  const parts = Object.entries({ sent: use.returnedBytes, saved: keptOut(use) }).map(
    ([kind, bytes]) => {
      const part = el(`span.${kind}`);
      part.style.flexBasis = `${(100 * bytes) / scale}%`;
      return part;
    },
  );
  const title = `${use.day ?? use.tool}: ${size(keptOut(use))} kept out, ${size(use.returnedBytes)} sent`;
  return set(el("div.bar", ...parts), { title, role: "img", ariaLabel: title });
}

/**
 * @param {Use[]} days those with any use
 * @param {number} count
 */
function dailyChart(days, count) {
  const dates = Array.from({ length: count }, (_, index) => {
    const date = new Date();
    date.setDate(date.getDate() + index + 1 - count);
    return date;
  });
  const bars = dates.map((date) => {
    const use = days.find(
      ({ day }) => new Date(`${day}T12:00`).toDateString() === date.toDateString(),
    );
    return use ? bar(use, largest(days)) : el("div.bar");
  });
  const marks = [0, count >> 1, count - 1].map((index) =>
    el("span", dates[index].toLocaleDateString([], { month: "short", day: "numeric" })),
  );
  return el(
    "figure",
    el("div.faint", size(largest(days))),
    el("div.chart", ...bars),
    el("div.axis.faint", ...marks),
  );
}

/**
 * @param {number} count of days
 * @param {string} [owner]
 */
async function report(count, owner) {
  /** @type {{total: Use, tools: Use[], days: Use[]}} */
  const { total, tools, days } = await ask("stats", { days: count, owner });
  if (!total.calls)
    return empty("Nothing measured yet", "This fills in as an agent uses Sluice in this project.");

  /** @type {import("./parts.js").Column<Use>[]} */
  const columns = [
    ["Tool", (use) => use.tool, "name"],
    ["", (use) => bar(use, largest(tools)), "wide"],
    ["Calls", (use) => use.calls.toLocaleString(), "number"],
    ["Produced", (use) => size(use.producedBytes), "number"],
    ["Sent", (use) => size(use.returnedBytes), "number"],
    ["Kept out", (use) => size(keptOut(use)), "number"],
  ];
  /** @type {(figure: string, label: string) => Node} */
  const tile = (figure, label) => el("div", el("strong", figure), el("span.faint", label));
  const legend = el("span.legend.faint", el("span.saved"), "kept out", el("span.sent"), "sent");
  return el(
    "div",
    el(
      "div.tiles",
      tile(size(keptOut(total)), "kept out of the context"),
      tile(size(total.returnedBytes), "sent to the model"),
      tile(size(total.producedBytes), `produced by ${counted(total.calls, "call")}`),
    ),
    el("section", el("h2", "By day", legend), dailyChart(days, count)),
    el("section", el("h2", "By tool"), await table(columns, pagesOf(tools))),
    el("p.faint", "Only printed bytes count. What a script read and did not print is not claimed."),
  );
}

export async function savingsView() {
  const period = field("Period", "days", { "30d": "30 days", "7d": "7 days", "90d": "90 days" });
  const figures = filtered([period, ...(await ownerFields())], ({ days, owner }) =>
    report(parseInt(days), owner),
  );
  return el("div", el("h1", "Savings"), figures);
}
