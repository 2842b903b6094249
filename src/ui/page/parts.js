// What the views are built from. Strings only ever become text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

const PAGE_ROWS = 100; // as the server gives them

/**
 * Calls one of the server's actions (page_action.c).
 * @param {string} action
 * @param {object} [params]
 * @returns {Promise<any>}
 */
export async function ask(action, params = {}) {
  const response = await fetch(action, { method: "POST", body: JSON.stringify(params) }).catch(
    () => {
      throw new Error("Sluice is not answering. Run `sluice ui` again and open its new address.");
    },
  );
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Spells out the characters that are invisible or reorder the text around them.
 * @param {string} text
 */
const visible = (text) =>
  text.replace(/(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character === "\r" ? "␍" : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );

/**
 * An element.
 * @param {string} kind its tag, and any classes: "p.faint"
 * @param {Child[]} children
 */
export function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {object} properties
 */
export const set = (element, properties) => Object.assign(element, properties);

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [kind]
 */
export const button = (label, onclick, kind = "button") =>
  set(el(kind, label), { type: "button", onclick });

/**
 * @param {string} text
 * @param {"good" | "bad" | "warn" | "plain"} tone
 */
export const badge = (text, tone) => el(`span.badge.${tone}`, text);

/**
 * Text that scrolls, by keyboard too.
 * @param {Child[]} children
 */
export const code = (...children) => set(el("pre", ...children), { tabIndex: 0 });

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => el("div.empty", el("strong", title), el("p", ...advice));

/**
 * A box that holds what `make` gives once it has, or why it could not.
 * @param {() => Promise<Child>} make
 */
export function loading(make) {
  const box = el("div", el("p.faint", "Loading…"));
  make().then(
    (child) => box.replaceChildren(child || ""),
    (error) => box.replaceChildren(set(el("p.fault", messageOf(error)), { role: "alert" })),
  );
  return box;
}

/**
 * @template Row
 * @typedef {[heading: string, cell: (row: Row) => Child, kind?: string]} Column
 */

/**
 * A table that grows a page at a time.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {(last: Row | undefined, count: number) => Row[] | Promise<Row[]>} nextPage
 * @param {Child} [ifEmpty]
 */
export async function table(columns, nextPage, ifEmpty) {
  const body = el("tbody");
  const more = button("Show more", () =>
    grow().catch((error) => more.replaceWith(messageOf(error))),
  );
  /** @type {Row | undefined} */
  let last;
  async function grow() {
    set(more, { disabled: true });
    const rows = await nextPage(last, body.children.length);
    for (const row of rows) {
      body.append(
        el("tr", ...columns.map(([, cell, kind = "plain"]) => el(`td.${kind}`, cell(row)))),
      );
    }
    last = rows.at(-1);
    set(more, { disabled: false, hidden: rows.length !== PAGE_ROWS });
  }
  await grow();
  if (!last) return ifEmpty;
  const head = el("tr", ...columns.map(([heading, , kind = "plain"]) => el(`th.${kind}`, heading)));
  return el("div", el("div.table", el("table", el("thead", head), body)), more);
}

/**
 * Pages of rows that are already here.
 * @template Row
 * @param {Row[]} rows
 * @returns {(last: unknown, count: number) => Row[]}
 */
export const pagesOf = (rows) => (_, count) => rows.slice(count, count + PAGE_ROWS);

/**
 * @param {string} label
 * @param {string} name
 * @param {string | Record<string, string> | Map<string, string>} choices values and their labels, or a text box's hint
 */
export function field(label, name, choices) {
  if (typeof choices === "string") {
    return el("label", label, set(el("input"), { name, type: "search", placeholder: choices }));
  }
  const entries = choices instanceof Map ? [...choices] : Object.entries(choices);
  const options = entries.map(([value, text]) => set(el("option", text), { value }));
  return el("label", label, set(el("select", ...options), { name }));
}

/**
 * Fields, and below them what `make` gives for their values, made afresh as they change.
 * @param {HTMLElement[]} fields
 * @param {(values: Record<string, any>) => Promise<Child>} make
 */
export function filtered(fields, make) {
  const form = /** @type {HTMLFormElement} */ (el("form", ...fields));
  const result = el("div");
  const update = () => {
    result.replaceChildren(loading(() => make(Object.fromEntries(new FormData(form)))));
  };
  let timer = 0;
  form.oninput = () => {
    clearTimeout(timer);
    timer = window.setTimeout(update, 200);
  };
  form.onsubmit = (event) => event.preventDefault();
  update();
  return el("div", form, result);
}

/**
 * @param {string} id
 * @param {string} owner a gateway's caller, or "" for the user
 */
export const runLink = (id, owner) =>
  set(el("a", id), { href: `#runs/${id}${owner && `/${encodeURIComponent(owner)}`}` });

/** The field that picks whose store is shown, if a gateway's callers have any. */
export async function ownerFields() {
  /** @type {string[]} */
  const callers = await ask("callers");
  const choices = new Map([["", "you"]]);
  for (const name of callers.sort()) choices.set(name, name);
  return callers.length > 0 ? [field("Caller", "owner", choices)] : [];
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number | string} time */
export function when(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday
    ? date.toLocaleTimeString()
    : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
