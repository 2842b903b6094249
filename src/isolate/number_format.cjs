// Numbers as Intl.NumberFormat writes them in en-US.
const { refuse, checkLocale, checkOptions, range } = require("./locale.cjs");

/** @type {Record<string, {symbol: string, places: number}>} */
const CURRENCIES = {
  USD: { symbol: "$", places: 2 },
  EUR: { symbol: "€", places: 2 },
  GBP: { symbol: "£", places: 2 },
  JPY: { symbol: "¥", places: 0 },
  INR: { symbol: "₹", places: 2 },
  CNY: { symbol: "CN¥", places: 2 },
  CAD: { symbol: "CA$", places: 2 },
  AUD: { symbol: "A$", places: 2 },
};
const THOUSANDS = ["", "K", "M", "B", "T"];

const OPTIONS = {
  style: ["decimal", "percent", "currency"],
  currency: Object.keys(CURRENCIES),
  currencyDisplay: ["symbol"],
  notation: ["standard", "compact"],
  compactDisplay: ["short"],
  signDisplay: ["auto", "always", "exceptZero", "never"],
  useGrouping: [true, false],
  minimumIntegerDigits: range(1, 21),
  minimumFractionDigits: range(0, 20),
  maximumFractionDigits: range(0, 20),
  minimumSignificantDigits: range(1, 21),
  maximumSignificantDigits: range(1, 21),
};

/**
 * 0.DIGITS × 10^point, with no zero at either end of the digits. Node rounds a number's shortest
 * decimal form, so that 1.005 goes up, where toFixed rounds its binary value, which is just under.
 * @typedef {{digits: string, point: number}} Decimal
 */
const ZERO = { digits: "", point: 1 };

/** @param {string} digits @param {number} point @returns {Decimal} */
function decimal(digits, point) {
  const first = digits.search(/[1-9]/);
  if (first < 0) return ZERO;
  return { digits: digits.slice(first).replace(/0+$/, ""), point: point - first };
}

/** @param {number | bigint} size is not negative @param {number} power of ten to multiply it by */
function decimalOf(size, power) {
  const [mantissa, exponent = 0] = String(size).split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return decimal(whole + fraction, whole.length + Number(exponent) + power);
}

/** Keeps `count` digits; halves go away from zero. @param {Decimal} value @param {number} count */
function round({ digits, point }, count) {
  if (count < 0) return ZERO;
  const kept = digits.slice(0, count);
  if (!(digits[count] >= "5")) return decimal(kept, point);
  const raised = String(BigInt(kept) + 1n);
  return decimal(raised, point + raised.length - count);
}

/** @param {number} least @param {number} most */
function checkOrder(least, most) {
  if (least > most) throw new RangeError("the minimum number of digits is above the maximum");
}

/**
 * For a value, the digits to keep and the places after the point that zeros fill.
 * @param {Record<string, any>} options
 * @returns {(value: Decimal) => {count: number, places: number}}
 */
function precisionOf(options) {
  const { minimumSignificantDigits: fewest, maximumSignificantDigits: count = 21 } = options;
  if (fewest || options.maximumSignificantDigits) {
    checkOrder(fewest, count);
    return ({ point }) => ({ count, places: (fewest ?? 1) - point });
  }
  const { minimumFractionDigits: least, maximumFractionDigits: most, style = "decimal" } = options;
  if (options.notation === "compact" && (least ?? most) === undefined)
    return ({ point }) => ({ count: Math.max(point, 2), places: 0 });

  checkOrder(least, most);
  const usual = style === "currency" ? CURRENCIES[options.currency].places : 0;
  const places = least ?? Math.min(usual, most ?? usual);
  const limit = most ?? Math.max(places, style === "decimal" ? 3 : usual);
  return ({ point }) => ({ count: point + limit, places });
}

/** @param {unknown} [locales] @param {unknown} [given] @returns {(value: any) => string} */
exports.numberFormatter = (locales, given) => {
  checkLocale(locales);
  const options = checkOptions(given, OPTIONS);
  const { style = "decimal", signDisplay = "auto", minimumIntegerDigits = 1 } = options;
  const isCompact = options.notation === "compact";
  if (style === "currency" && !options.currency)
    throw new TypeError("Currency code is required with currency style.");
  if (isCompact && style !== "decimal") refuse(`compact notation with style: "${style}"`);

  const prefix = style === "currency" ? CURRENCIES[options.currency].symbol : "";
  const suffix = style === "percent" ? "%" : "";
  const groupsFrom =
    options.useGrouping === false ? Infinity : isCompact && !options.useGrouping ? 5 : 4;
  const precision = precisionOf(options);

  /** @param {number | bigint} size @param {number} [scale] an index of THOUSANDS @returns {string} */
  function write(size, scale = 0) {
    const exact = decimalOf(size, (suffix ? 2 : 0) - 3 * scale);
    const rounded = round(exact, precision(exact).count);
    const { digits, point } = rounded;
    if (isCompact && point > 3 && THOUSANDS[scale + 1]) return write(size, scale + 1);

    const split = Math.max(point, 0);
    let whole = digits.slice(0, split).padEnd(split, "0").padStart(minimumIntegerDigits, "0");
    if (whole.length >= groupsFrom) whole = whole.replace(/\B(?=(?:...)+$)/g, ",");
    const tail = "0".repeat(split - point) + digits.slice(split);
    const fraction = tail.padEnd(precision(rounded).places, "0");
    return whole + (fraction && ".") + fraction + THOUSANDS[scale];
  }

  return (value) => {
    if (typeof value === "string" && value.length > 15) refuse("long numerals", "Pass a BigInt");
    const number = typeof value === "bigint" ? value : Number(value);
    const isNegative = number < 0 || Object.is(number, -0);
    const size = isNegative ? -number : number;
    const text = size === Infinity ? "∞" : Number.isNaN(size) ? "NaN" : write(size);
    const isSigned =
      signDisplay === "exceptZero"
        ? /[1-9∞]/.test(text)
        : signDisplay === "always" || (signDisplay === "auto" && isNegative);
    return (isSigned ? (isNegative ? "-" : "+") : "") + prefix + text + suffix;
  };
};
