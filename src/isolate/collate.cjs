// localeCompare, in the order of Unicode's root locale for Latin text. The engine's own compares
// code points and ignores its options, so "Zoo" would sort before "ant", and "10" before "9".

const PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/** @param {string} a @param {string} b */
const compare = (a, b) => Number(a > b) - Number(a < b);

/** @param {string} text */
const accents = (text) => text.normalize("NFD").toLowerCase();

/** Punctuation comes first, and then a longer number after a shorter.
 * @param {string} text @param {boolean} numeric */
function letters(text, numeric) {
  const bare = accents(text).replace(/\p{M}/gu, "");
  const ranked = bare.replace(/[^a-z\d\x7f-\uffff]/g, (mark) =>
    String.fromCharCode(PUNCTUATION.indexOf(mark) + 1),
  );
  if (!numeric) return ranked;
  return ranked.replace(
    /0*(\d+)/g,
    (_, digits) => `0${String.fromCharCode(digits.length)}${digits}`,
  );
}

/** A sort compares each text many times. @type {Map<string, string>[]} */
const known = [new Map(), new Map()];
const MAX_KNOWN = 200_000;

/** @param {string} text @param {boolean} numeric */
function keyOf(text, numeric) {
  const keys = known[Number(numeric)];
  let key = keys.get(text);
  if (key === undefined) {
    if (keys.size >= MAX_KNOWN) keys.clear();
    keys.set(text, (key = letters(text, numeric)));
  }
  return key;
}

/** Small letters come before capitals. @param {string} text */
const cases = (text) => Array.from(text, (x) => Number(x !== x.toLowerCase())).join("");

/** @param {string} a @param {string} b @param {Intl.CollatorOptions} [options] */
exports.collate = (a, b, options) => {
  const numeric = Boolean(options?.numeric);
  const order = compare(keyOf(a, numeric), keyOf(b, numeric));
  if (order || a === b) return order;

  const sensitivity = options?.sensitivity ?? "variant";
  const mindsAccents = sensitivity === "accent" || sensitivity === "variant";
  const mindsCase = sensitivity === "case" || sensitivity === "variant";
  return (
    (mindsAccents ? compare(accents(a), accents(b)) : 0) ||
    (mindsCase ? compare(cases(a), cases(b)) : 0)
  );
};
