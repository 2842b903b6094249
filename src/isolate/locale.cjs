// What the stand-ins for Intl share. The engine has no locale data, and its own methods ignore their
// arguments. Ours give the text that Node gives in en-US, or throw.

/** @param {string} what @param {string} [instead] @returns {never} */
function refuse(what, instead = "Leave it out") {
  throw new RangeError(`ctx_query does not support ${what}. ${instead}, or use ctx_execute`);
}

/** The first of a list decides. @param {any} locales @returns {string} */
const localeOf = (locales) => String([locales ?? []].flat()[0] ?? "default");

/** @param {unknown} locales */
function checkLocale(locales, known = /^(default|en|en-US)$/i) {
  if (!known.test(localeOf(locales))) refuse(`the locale "${localeOf(locales)}"`, 'Use "en-US"');
}

/**
 * Returns the options that are set, having refused any whose value `known` does not list.
 * @param {any} options @param {Record<string, unknown[]>} known
 * @returns {Record<string, any>}
 */
function checkOptions(options, known) {
  const given = Object.entries(options ?? {}).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (known[name]?.includes(value)) continue;
    const choices = known[name]?.map((choice) => JSON.stringify(choice));
    const listed =
      choices?.length > 10 ? `${choices[0]} to ${choices.at(-1)}` : choices?.join(", ");
    refuse(`${name}: ${JSON.stringify(value)}`, listed && `Use ${listed}`);
  }
  return Object.fromEntries(given);
}

/** @param {number} first @param {number} last */
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

exports.refuse = refuse;
exports.localeOf = localeOf;
exports.checkLocale = checkLocale;
exports.checkOptions = checkOptions;
exports.range = range;
