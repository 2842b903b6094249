// Intl, and the built-in methods that take a locale. main.cjs loads this when one is first used.
const { refuse, localeOf } = require("./locale.cjs");

/** @typedef {(locales?: any, options?: any) => (...values: any[]) => any} Maker */

/**
 * Makes each formatter once, since a loop asks for the same one again and again.
 * @param {() => Maker} load @returns {Maker}
 */
function cached(load) {
  /** @type {Maker} */
  let make;
  const made = new Map();
  return (locales, options) => {
    const isPlain = options === undefined && typeof locales !== "object";
    const key = isPlain ? locales : JSON.stringify([locales, options]);
    if (!made.has(key)) made.set(key, (make ??= load())(locales, options));
    return made.get(key);
  };
}

const numberFormatter = cached(() => require("./number_format.cjs").numberFormatter);
const collator = cached(() => require("./collate.cjs").collator);

/** @param {"date" | "time" | "both" | "any"} kind */
const dateFormatter = (kind) =>
  cached(() => {
    const make = require("./date_format.cjs").dateFormatter;
    return (locales, options) => make(locales, options, kind);
  });

/** @param {Maker} formatter @returns {(date: Date, locales: any, options: any) => string} */
const dateMethod = (formatter) => (date, locales, options) =>
  Number.isNaN(date.getTime()) ? "Invalid Date" : formatter(locales, options)(date);

/** @param {unknown} locales */
function checkCasing(locales) {
  if (/^(tr|az|lt|el|hy)\b/i.test(localeOf(locales))) refuse(`case in "${localeOf(locales)}"`);
}

/** Each takes `this`, and then the method's arguments. @type {Record<string, (...all: any[]) => any>} */
exports.methods = {
  number: (number, locales, options) => numberFormatter(locales, options)(number.valueOf()),
  list: (list, locales, options) =>
    Array.from(list, (item) => item?.toLocaleString(locales, options) ?? "").join(","),
  date: dateMethod(dateFormatter("date")),
  time: dateMethod(dateFormatter("time")),
  dateTime: dateMethod(dateFormatter("both")),
  compare: (text, other, locales, options) => collator(locales, options)(text, other),
  upper: (text, locales) => (checkCasing(locales), String(text).toUpperCase()),
  lower: (text, locales) => (checkCasing(locales), String(text).toLowerCase()),
};

/**
 * Has the rest of an object's members throw, rather than be undefined.
 * @param {string} name @param {object} object @param {string} missing @param {string} instead
 */
function refusing(name, object, missing, instead) {
  for (const member of missing.split(" "))
    Object.defineProperty(object, member, { get: () => refuse(`${name}.${member}`, instead) });
  return object;
}

/** A class that also works without `new`. @param {string} name @param {string} method @param {Maker} make */
const service = (name, method, make) =>
  function (/** @type {any} */ locales, /** @type {any} */ options) {
    const missing = "resolvedOptions formatToParts formatRange formatRangeToParts";
    return refusing(name, { [method]: make(locales, options) }, missing, `Use ${method}`);
  };

exports.Intl = refusing(
  "Intl",
  {
    NumberFormat: service("Intl.NumberFormat", "format", numberFormatter),
    DateTimeFormat: service("Intl.DateTimeFormat", "format", dateFormatter("any")),
    Collator: service("Intl.Collator", "compare", collator),
  },
  "DisplayNames DurationFormat ListFormat Locale PluralRules RelativeTimeFormat Segmenter " +
    "getCanonicalLocales supportedValuesOf",
  "Write it out",
);
