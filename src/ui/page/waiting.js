// Requests and drafts that wait. A card stays in place once it is settled, so that no other card's
// button slides under the pointer.
import {
  ask,
  badge,
  button,
  code,
  el,
  empty,
  loading,
  messageOf,
  runLink,
  set,
  table,
  when,
} from "./parts.js";

/**
 * @typedef {object} Request
 * @property {string} id
 * @property {string} time
 * @property {string} expires
 * @property {string} caller
 * @property {string} project
 * @property {string} action
 * @property {string} text the exact subject, as JSON
 * @property {{name: string, title: string}[]} choices
 */

/**
 * @typedef {object} Draft
 * @property {string} owner a gateway's caller, or "" for the user
 * @property {string} first of its runs
 * @property {string} id of its latest run
 * @property {boolean} hasEnded
 */

const MOST_COLUMNS = 6;
const DIFF_PAGE_LINES = 5000;

/** The cards of what still waits. @type {Map<string, HTMLElement>} */
const open = new Map();
const list = el("div.cards");
const nothing = empty(
  "Nothing waits for you",
  "When an agent makes a write that needs approval, applies a batch or drafts edits, it appears here at once.",
);

/**
 * The items of a JSON list, or the keys and values of an object in turn, each exactly as written.
 * JSON.parse() would round large integers and undo the escapes that expose hidden characters.
 * @param {string} json
 */
function split(json) {
  const parts = [];
  let depth = 0;
  let start = 1;
  for (let at = 0; at < json.length; at++) {
    if (json[at] === '"') {
      while (++at < json.length && json[at] !== '"') if (json[at] === "\\") at++;
    } else if ("[{".includes(json[at])) {
      depth++;
    } else if ("]}".includes(json[at]) ? --depth === 0 : depth === 1 && ",:".includes(json[at])) {
      parts.push(json.slice(start, at).trim());
      start = at + 1;
    }
  }
  return parts.filter(Boolean);
}

/**
 * The calls of a batch, with a column for each argument if they are few.
 * @param {string} text
 */
function batchTable(text) {
  const calls = split(text).map((call, index) => {
    const [, tool, , written] = split(call);
    return { number: index + 1, tool: tool.slice(1, -1), written, parts: split(written) };
  });
  /** @typedef {typeof calls[0]} Call */
  const keys = new Set(calls.flatMap(({ parts }) => parts.filter((_, at) => at % 2 === 0)));
  /** @type {(call: Call, key: string) => string} */
  const valueOf = ({ parts }, key) =>
    parts.filter((_, at) => at % 2 && parts[at - 1] === key).join(", ");

  /** @type {import("./parts.js").Column<Call>[]} */
  const columns = [
    ["#", (call) => String(call.number), "number"],
    ["Tool", (call) => call.tool, "name"],
  ];
  if (keys.size > MOST_COLUMNS) columns.push(["Arguments", (call) => call.written, "code"]);
  else
    for (const key of keys) columns.push([key.slice(1, -1), (call) => valueOf(call, key), "code"]);
  // Every call is shown, since every call is being approved.
  return loading(() => table(columns, (last) => (last ? [] : calls)));
}

/** @param {string} diff */
function colouredDiff(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  const box = code();
  let inHunk = false;
  const more = button("", grow);
  function grow() {
    for (const line of lines.splice(0, DIFF_PAGE_LINES)) {
      inHunk = line.startsWith("@@") || (inHunk && /^[ +\\-]/.test(line));
      const kind = inHunk
        ? ({ "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "kept")
        : "file";
      box.append(el(`span.line.${kind}`, `${line}\n`));
    }
    set(more, { textContent: `Show more (${lines.length} lines left)`, hidden: !lines.length });
  }
  grow();
  return el("div.diff", box, more);
}

/**
 * @param {HTMLElement} card
 * @param {Node} outcome
 */
function settle(card, outcome) {
  card.classList.add("settled");
  card.querySelector("footer")?.replaceChildren(outcome);
}

/**
 * A button that settles its card with what `act` returns. If that fails, the card stays open.
 * @param {HTMLElement} card
 * @param {string} label
 * @param {() => Promise<Node>} act
 * @param {string} [kind]
 */
function decision(card, label, act, kind) {
  const onclick = async () => {
    if (card.ariaBusy) return;
    card.ariaBusy = "true";
    card.querySelector(".fault")?.remove();
    try {
      settle(card, await act());
      card.focus({ preventScroll: true });
    } catch (error) {
      card.append(set(el("p.fault", messageOf(error)), { role: "alert" }));
    }
    card.ariaBusy = null;
  };
  return button(label, onclick, kind);
}

/** @param {Request} request */
function requestCard({ id, action, caller, project, time, expires, text, choices }) {
  const card = el("article");
  /** @type {(approved: boolean, choice?: string) => () => Promise<Node>} */
  const decide = (approved, choice) => async () => {
    await ask("decide", { id, approved, choice });
    return approved
      ? el("span", badge("Approved", "good"), " Have the agent repeat the call.")
      : badge("Rejected", "bad");
  };
  const lasting = choices.map(({ name, title }) =>
    el("p", decision(card, `Approve and remember as ${name}`, decide(true, name)), " ", title),
  );
  card.append(
    el("h2", action),
    el(
      "p.faint",
      `${id} · from ${caller} in ${project} · ${when(time)} · expires ${when(expires)}`,
    ),
    /^\[\s*\{"tool":/.test(text) ? batchTable(text) : code(text),
    el(
      "footer",
      decision(card, "Approve", decide(true), "button.primary"),
      decision(card, "Reject", decide(false)),
      lasting.length > 0 && el("details", el("summary", "Stop asking about this"), ...lasting),
    ),
  );
  return card;
}

/** @param {Draft} draft */
function draftCard({ id, owner }) {
  const card = el(
    "article",
    el("h2", "Edits drafted by ", runLink(id, owner), owner && ` of ${owner}`),
  );
  /** @type {(action: string, label: string, digest?: string) => () => Promise<Node>} */
  const close = (action, label, digest) => async () => {
    const { text, failed } = await ask(action, { id, owner, digest });
    if (failed) throw new Error(text);
    return el("span.lines", badge(label, action === "apply" ? "good" : "bad"), " ", text);
  };
  const footer = el("footer", decision(card, "Discard", close("discard", "Discarded")));
  const review = async () => {
    const { summary, diff, digest } = await ask("draft", { id, owner });
    const apply = decision(card, "Apply", close("apply", "Applied", digest), "button.primary");
    if (!card.classList.contains("settled")) footer.prepend(apply);
    return el("div", el("p.faint.lines", summary), diff && colouredDiff(diff));
  };
  card.append(loading(review), footer);
  return card;
}

/**
 * Adds a card, or replaces it if what it shows has changed.
 * @param {string} key
 * @param {string} version
 * @param {() => HTMLElement} make
 */
function offer(key, version, make) {
  const old = open.get(key);
  if (old && (old.dataset.version === version || old.ariaBusy || old.matches(".settled"))) return;
  const card = set(make(), { tabIndex: -1 });
  card.dataset.version = version;
  if (old) old.replaceWith(card);
  else list.append(card);
  open.set(key, card);
}

/** @param {Draft} draft */
const keyOf = ({ first, owner }) => `${first} ${owner}`;

/** @param {{requests: Request[], drafts: Draft[]}} waiting */
export function updateWaiting({ requests, drafts }) {
  const keys = new Set([...requests.map(({ id }) => id), ...drafts.map(keyOf)]);
  for (const [key, card] of open) {
    if (keys.has(key) || card.ariaBusy) continue;
    open.delete(key);
    if (!card.matches(".settled")) settle(card, badge("No longer waiting", "plain"));
  }
  for (const request of requests) offer(request.id, "", () => requestCard(request));
  for (const draft of drafts)
    offer(keyOf(draft), `${draft.id} ${draft.hasEnded}`, () => draftCard(draft));
  nothing.hidden = list.children.length > 0;
}

export function waitingView() {
  for (const card of list.querySelectorAll(".settled")) card.remove();
  nothing.hidden = list.children.length > 0;
  return el("div", el("h1", "Waiting for you"), nothing, list);
}
