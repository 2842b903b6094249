// Dates and times as Intl.DateTimeFormat writes them in en-US.
const { refuse, checkLocale, checkOptions } = require("./locale.cjs");

const MONTHS =
  "January February March April May June July August September October November December".split(
    " ",
  );
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** @typedef {Record<string, any>} Options */

/** @type {Record<string, Options>} */
const DATE_STYLES = {
  full: { weekday: "long", month: "long", day: "numeric", year: "numeric" },
  long: { month: "long", day: "numeric", year: "numeric" },
  medium: { month: "short", day: "numeric", year: "numeric" },
  short: { month: "numeric", day: "numeric", year: "2-digit" },
};
/** @type {Record<string, Options>} */
const TIME_STYLES = {
  medium: { hour: "numeric", minute: "numeric", second: "numeric" },
  short: { hour: "numeric", minute: "numeric" },
};
const USUAL_DATE = { month: "numeric", day: "numeric", year: "numeric" };

const DIGITS = ["numeric", "2-digit"];
const OPTIONS = {
  dateStyle: Object.keys(DATE_STYLES),
  timeStyle: Object.keys(TIME_STYLES),
  weekday: ["long", "short"],
  month: [...DIGITS, "long", "short"],
  day: DIGITS,
  year: DIGITS,
  hour: DIGITS,
  minute: DIGITS,
  second: DIGITS,
  hour12: [true, false],
  hourCycle: ["h12", "h23"],
  timeZone: ["UTC"],
};
const DATE_FIELDS = ["weekday", "month", "day", "year"];
const TIME_FIELDS = ["hour", "minute", "second"];

/** Each is for just the fields that it names. */
const NUMERIC_DATES = ["month/day/year", "month/day", "month/year", "month", "day", "year"];
const WORDED_DATES = ["month day, year", "month day", "month year", "month"];
const TIMES = ["hour:minute:second", "hour:minute", "hour"];

/** @param {Options} options @param {string[]} fields @param {string[]} patterns */
function patternFor(options, fields, patterns) {
  const wanted = fields.filter((field) => options[field]).join(", ");
  if (!wanted) return "";
  const pattern = patterns.find((each) => each.split(/\W+/).join(", ") === wanted);
  return pattern ?? refuse(`a date or time of only ${wanted}`, "Ask for the fields between too");
}

/** @param {Options} options */
function datePattern(options) {
  const plain = /long|short/.test(options.month) ? WORDED_DATES : NUMERIC_DATES;
  const withWeekday = plain.slice(0, 2).map((pattern) => `weekday, ${pattern}`);
  return patternFor(options, DATE_FIELDS, [...plain, ...withWeekday, "weekday"]);
}

/**
 * Spells out the styles, and adds the fields that the method shows when asked for none of its own.
 * @param {Options} options @param {"date" | "time" | "both" | "any"} kind
 * @returns {Options}
 */
function withFields(options, kind) {
  const { dateStyle, timeStyle } = options;
  const [hasDate, hasTime] = [DATE_FIELDS, TIME_FIELDS].map((all) => all.some((x) => options[x]));
  if (dateStyle || timeStyle) {
    if (hasDate || hasTime || (kind === "date" && timeStyle) || (kind === "time" && dateStyle))
      throw new TypeError("dateStyle and timeStyle do not go with this method or these options");
    return { ...options, ...DATE_STYLES[dateStyle], ...TIME_STYLES[timeStyle] };
  }
  const isBare = !hasDate && !hasTime;
  const addsDate = kind === "date" ? !hasDate : kind !== "time" && isBare;
  const addsTime = kind === "time" ? !hasTime : kind === "both" && isBare;
  return { ...options, ...(addsDate && USUAL_DATE), ...(addsTime && TIME_STYLES.medium) };
}

/** @param {number} number @param {string} [width] */
const digits = (number, width = "2-digit") =>
  width === "numeric" ? String(number) : String(number % 100).padStart(2, "0");

/** @param {string} name @param {string} width */
const word = (name, width) => (width === "long" ? name : name.slice(0, 3));

/**
 * @param {unknown} locales @param {unknown} given
 * @param {"date" | "time" | "both" | "any"} kind what the method is meant to show
 * @returns {(time?: any) => string}
 */
exports.dateFormatter = (locales, given, kind) => {
  checkLocale(locales);
  const options = withFields(checkOptions(given, OPTIONS), kind);
  const has12Hours = options.hour12 ?? options.hourCycle !== "h23";
  const date = datePattern(options);
  const time = patternFor(options, TIME_FIELDS, TIMES);
  if (time && date && !(options.month && options.day))
    refuse("a time with part of a date", "Ask for the month and day too");
  const joint = date && time && (options.month === "long" ? " at " : ", ");
  const pattern = date + joint + time + (time && has12Hours ? " period" : "");

  /** Each reads a date whose UTC fields are what the clock showed.
   * @type {Record<string, (clock: Date) => string>} */
  const fields = {
    weekday: (clock) => word(WEEKDAYS[clock.getUTCDay()], options.weekday),
    month: (clock) =>
      DIGITS.includes(options.month)
        ? digits(clock.getUTCMonth() + 1, options.month)
        : word(MONTHS[clock.getUTCMonth()], options.month),
    day: (clock) => digits(clock.getUTCDate(), options.day),
    year: (clock) => digits(clock.getUTCFullYear(), options.year),
    hour: (clock) =>
      has12Hours
        ? digits(clock.getUTCHours() % 12 || 12, options.hour)
        : digits(clock.getUTCHours()),
    minute: (clock) => digits(clock.getUTCMinutes()),
    second: (clock) => digits(clock.getUTCSeconds()),
    period: (clock) => (clock.getUTCHours() < 12 ? "AM" : "PM"),
  };
  const parts = pattern.split(/\b/);

  return (value = Date.now()) => {
    const clock = new Date(Number(value));
    if (!options.timeZone) clock.setTime(Number(clock) - clock.getTimezoneOffset() * 60_000);
    if (Number.isNaN(Number(clock))) throw new RangeError("Invalid time value");
    if (clock.getUTCFullYear() < 1) refuse("dates before the year 1", "Use toISOString");
    return parts.map((part) => fields[part]?.(clock) ?? part).join("");
  };
};
