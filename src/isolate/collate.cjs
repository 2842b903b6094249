// Text in the order of Intl.Collator in English: by letters, then by accents, then by case. Where
// the order hangs on a character whose place we do not know, it throws.
const { refuse, checkLocale, checkOptions } = require("./locale.cjs");

/** These two stand in ORDER for all pictographs, and for the letters of all later scripts. */
const [PICTOGRAPH, LATER_LETTER] = ["😀", "中"];
const ORDER = [
  ..."\t\n\v\f\r _-–—,;:!¡?¿.·'\"«»()[]{}§¶@*/\\&#%•`^°©®←→+±÷×<=>|~",
  PICTOGRAPH,
  ..."¢$£¥€0123456789abcdefghiıjklmnopqrstuvwxyzþ",
  ..."αβγδεζηθικλμνξοπρστυφχψωабвгдђеєжзѕиійјклљмнњопрстћуфхцчџшщъыьэюя",
  LATER_LETTER,
];
const RANKS = new Map(ORDER.map((character, i) => [character, String.fromCharCode(i + 1)]));
const ACCENTS =
  "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0327\u0328\u0304\u0309\u031b\u0323\u0326";

/** Characters that count as other letters. Their accents and case follow rules that we lack.
 * @type {Record<string, string>} */
// prettier-ignore
const VARIANTS = {
  ß: "ss", æ: "ae", œ: "oe", ø: "o", đ: "d", ð: "d", ł: "l", ς: "σ", ґ: "г",
  "\u00a0": " ", "…": "...", "‘": "'", "’": "'", "“": '"', "”": '"',
};

const IGNORED = /(?![\t-\r\x85])\p{Cc}|[\u00ad\u200b-\u200f\ufeff]|\ufe0f/gu;
const IS_PICTOGRAPH = /[\u2600-\u2767\u{1f300}-\u{1faff}]/u;
const IS_LATER_LETTER =
  /(?=\p{Lo})[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}\p{sc=Hebr}\p{sc=Deva}\p{sc=Thai}\u0621-\u064a]/u;

/** In a key, a character of unknown place is two units from here up. */
const UNKNOWN = 0x8000;

/** @param {string} character */
function unknown(character) {
  const point = Number(character.codePointAt(0));
  const kin = IS_PICTOGRAPH.test(character)
    ? PICTOGRAPH
    : IS_LATER_LETTER.test(character)
      ? LATER_LETTER
      : "";
  const units = String.fromCharCode(UNKNOWN + (point >> 12), UNKNOWN + (point & 0xfff));
  return (RANKS.get(kin) ?? "") + units;
}

/** @typedef {{letters: string, accents: string, cases: string, hasUnknown?: true, hasVariant?: true}} Key */

/** @param {string} text @param {boolean} numeric @returns {Key} */
function makeKey(text, numeric) {
  // Й is a letter of its own, and not an accented И.
  const plain = text.normalize("NFD").replace(/и\u0306/gi, (short) => short.normalize());
  /** @type {Key} */
  const key = { letters: "", accents: "", cases: "" };
  for (const unit of plain.replace(IGNORED, "").match(numeric ? /\d+|[^]/gu : /[^]/gu) ?? []) {
    if (ACCENTS.includes(unit)) {
      key.accents += String.fromCharCode(ACCENTS.indexOf(unit) + 1);
      continue;
    }
    const small = unit.toLowerCase();
    key.accents += "\0";
    key.cases += Number(small !== unit);
    if (numeric && /\d/.test(unit)) {
      const digits = unit.replace(/^0+/, "");
      key.letters += RANKS.get("0") + String.fromCharCode(digits.length) + digits;
    } else if (RANKS.has(small)) {
      key.letters += RANKS.get(small);
    } else if (VARIANTS[small]) {
      key.letters += Array.from(VARIANTS[small], (letter) => RANKS.get(letter)).join("");
      key.hasVariant = true;
    } else {
      key.letters += unknown(unit);
      key.hasUnknown = true;
    }
  }
  return key;
}

/** A sort compares each text many times. @type {Map<string, Key>[]} */
const known = [new Map(), new Map()];
const MAX_KNOWN = 200_000;

/** @param {string} text @param {boolean} numeric */
function keyOf(text, numeric) {
  const keys = known[Number(numeric)];
  let key = keys.get(text);
  if (key === undefined) {
    if (keys.size >= MAX_KNOWN) keys.clear();
    keys.set(text, (key = makeKey(text, numeric)));
  }
  return key;
}

/** @param {string} a @param {string} b */
const compare = (a, b) => (a === b ? 0 : a < b ? -1 : 1);

/** @param {string} a @param {string} b are letters of keys, and not the same */
function differAtUnknown(a, b) {
  let at = 0;
  while (a[at] === b[at]) at++;
  return a.charCodeAt(at) >= UNKNOWN || b.charCodeAt(at) >= UNKNOWN;
}

const OPTIONS = {
  numeric: [true, false],
  sensitivity: ["base", "accent", "case", "variant"],
  usage: ["sort"],
};

/** @param {unknown} [locales] @param {unknown} [given] @returns {(a: any, b: any) => number} */
exports.collator = (locales, given) => {
  checkLocale(locales, /^(default|en(-[a-z]{2})?)$/i);
  const { numeric = false, sensitivity = "variant" } = checkOptions(given, OPTIONS);
  const mindsAccents = sensitivity === "accent" || sensitivity === "variant";
  const mindsCase = sensitivity === "case" || sensitivity === "variant";

  return (first, second) => {
    const a = keyOf(String(first), numeric);
    const b = keyOf(String(second), numeric);
    if (a === b) return 0;
    const order = compare(a.letters, b.letters);
    const isUnknown = order
      ? (a.hasUnknown || b.hasUnknown) && differAtUnknown(a.letters, b.letters)
      : (a.hasVariant || b.hasVariant) && sensitivity !== "base";
    if (isUnknown) {
      const [x, y] = [first, second].map((text) => JSON.stringify(String(text).slice(0, 40)));
      refuse(`the alphabetical order of ${x} and ${y}`, "Compare with < and >");
    }
    return (
      order ||
      (mindsAccents ? compare(a.accents, b.accents) : 0) ||
      (mindsCase ? compare(a.cases, b.cases) : 0)
    );
  };
};
