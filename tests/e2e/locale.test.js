// Whatever in ctx_query depends on a locale or a time zone gives Node's answer, or throws.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { unless, world } from "./harness.js";

/** Earlier ones have other rules for `hour12` and `useGrouping`. */
const onNode22 = unless(parseInt(process.versions.node) >= 22, "Node 22");
const REFUSAL = /^RangeError: ctx_query does not support .*\. .*, or use ctx_execute$/s;

function generator(seed) {
  const next = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const below = (count) => Math.floor(next() * count);
  const pick = (choices) => choices[below(choices.length)];
  const some = (table, share) =>
    JSON.stringify(
      Object.fromEntries(
        Object.entries(table).flatMap(([name, all]) => (next() < share ? [[name, pick(all)]] : [])),
      ),
    );
  return { next, below, pick, some };
}
const many = (length, make) => Array.from({ length }, make);

/** Evaluates each expression here and in Node. Returns the ones that were refused. */
async function refusedOf(t, expressions, TZ = "UTC") {
  const w = world(t, { env: { TZ }, config: { limits: { replyBytes: 1 << 20 } } });
  const input = `console.log(JSON.stringify(${JSON.stringify(expressions)}.map((code) => {
    try { return String(eval(code)) }
    catch (error) { return /ctx_query/.test(error.message) ? String(error) : error.name }
  })))`;
  const expected = JSON.parse(spawnSync(process.execPath, { input, env: w.env }).stdout);
  const actual = JSON.parse((await w.cli(["query"], { input })).stdout);
  const wrong = expressions.flatMap((code, i) =>
    actual[i] === expected[i] || REFUSAL.test(actual[i]) ? [] : [[code, actual[i], expected[i]]],
  );
  assert.deepEqual(wrong.slice(0, 10), []);
  return expressions.filter((_, i) => REFUSAL.test(actual[i]));
}

const DATE = "new Date(1704467045000)";

test("the calls that models make work", async (t) => {
  const common = [
    "(1234567.891).toLocaleString()",
    '(1234.005).toLocaleString("en-US", {maximumFractionDigits: 2})',
    "(5).toLocaleString(undefined, {minimumFractionDigits: 2})",
    '(0.256).toLocaleString("en", {style: "percent", minimumFractionDigits: 1})',
    '(-1234.5).toLocaleString("en-US", {style: "currency", currency: "USD"})',
    "(2n ** 70n).toLocaleString()",
    '[1500, 999999].map(new Intl.NumberFormat("en", {notation: "compact"}).format)',
    `[1234.5, null, "a", ${DATE}].toLocaleString("en-US", {maximumFractionDigits: undefined})`,
    'Float64Array.of(1234.56, 2).toLocaleString("en-US", {maximumFractionDigits: 1})',
    `${DATE}.toLocaleString()`,
    `${DATE}.toLocaleTimeString([], {hour: "2-digit", minute: "2-digit"})`,
    `${DATE}.toLocaleDateString("en-US", {month: "short", day: "numeric", timeZone: "UTC"})`,
    `${DATE}.toLocaleString("default", {month: "long"})`,
    `Intl.DateTimeFormat("en-US", {dateStyle: "medium"}).format(${DATE})`,
    "new Date(NaN).toLocaleDateString()",
    '["v10", "V9", "été", "Zoë", "ant", "Straße", "я", "数", "🚀 go"].sort(Intl.Collator("en", {numeric: true}).compare)',
    '"数据 b".localeCompare("数据 A")',
    '"straße".toLocaleUpperCase() + "İ".toLocaleLowerCase("en-GB")',
    "(() => { for (const key in []) return key })()",
    "new (class extends Date {})(2024, 0).getDay() + `${new Date().constructor === Date}`",
  ];
  assert.deepEqual(await refusedOf(t, common, "Asia/Kolkata"), []);
});

test("what cannot be given exactly throws, with the way out", async (t) => {
  const refused = [
    '(1234.5).toLocaleString("de-DE")',
    '(1).toLocaleString("en-US", {style: "unit", unit: "byte"})',
    '(1).toLocaleString("en-US", {style: "currency", currency: "CHF"})',
    '(1.5).toLocaleString("en-US", {roundingMode: "floor"})',
    '[1n].toLocaleString("fr")',
    `${DATE}.toLocaleDateString("en-GB")`,
    `${DATE}.toLocaleString("en-US", {timeZone: "Asia/Tokyo"})`,
    `${DATE}.toLocaleString("en-US", {timeZoneName: "short"})`,
    '"ä".localeCompare("z", "sv")',
    '"数".localeCompare("据")',
    '"a".localeCompare("A", "en", {caseFirst: "upper"})',
    '"i".toLocaleUpperCase("tr")',
    "new Intl.RelativeTimeFormat()",
    "Intl.DateTimeFormat().resolvedOptions()",
  ];
  assert.deepEqual(await refusedOf(t, refused), refused);
  const { stdout } = await world(t).cli(["query", '/(a)/.test("a"); RegExp.$1']);
  assert.match(stdout, /no RegExp.\$1.*match or exec/);
});

test("numbers are written as Node writes them", onNode22, async (t) => {
  const { next, below, pick, some } = generator(1);
  const edges =
    "0 -0 NaN Infinity -Infinity 1e21 5e-324 1.7e308 999.5 999999 0.9995 -4e-4 10n**25n";
  const number = () =>
    pick([
      () => pick(edges.split(" ")),
      () => (next() - 0.3) * 10 ** (below(24) - 6),
      () => `${below(2000)}5e${below(16) - 6}`,
      () => `9999${below(100)}e${below(16) - 6}`,
      () => `${below(1e9) - 1e8}n`,
    ])();
  const options = {
    style: ["decimal", "percent", "currency", "currency"],
    notation: ["standard", "compact", "compact"],
    signDisplay: ["auto", "always", "exceptZero", "never"],
    useGrouping: [true, false],
    minimumIntegerDigits: [1, 2, 5],
    minimumFractionDigits: [0, 1, 2, 5],
    maximumFractionDigits: [0, 1, 2, 4, 20],
    minimumSignificantDigits: [1, 3],
    maximumSignificantDigits: [1, 2, 3, 21],
  };
  const currencies = ["USD", "EUR", "GBP", "JPY", "INR", "CNY", "CAD", "AUD"];
  const cases = many(4000, () => {
    const given = `{currency: "${pick(currencies)}", ...${some(options, 0.25)}}`;
    return `(${number()}).toLocaleString("en-US", ${given})`;
  });
  assert.ok((await refusedOf(t, cases)).length < cases.length / 10);
});

test("dates are written as Node writes them", onNode22, async (t) => {
  const { below, pick, some } = generator(2);
  const digits = ["numeric", "2-digit"];
  const date = {
    weekday: ["long", "short"],
    year: digits,
    month: [...digits, "long", "short"],
    day: digits,
  };
  const time = { hour: digits, minute: digits, second: digits };
  const styles = { dateStyle: ["full", "long", "medium", "short"], timeStyle: ["medium", "short"] };
  const clock = { hour12: [true, false], hourCycle: ["h12", "h23"], timeZone: ["UTC"] };
  const cases = many(3000, () => {
    const fields = [some(date, pick([0, 0.5, 0.9])), some(time, pick([0, 0.9]))];
    const given = `{...${pick([fields, fields, [some(styles, 0.7)]]).join(", ...")}, ...${some(clock, 0.3)}}`;
    const when = `new Date(${(below(4e9) - 5e8) * 1000})`;
    const method = pick(["toLocaleString", "toLocaleDateString", "toLocaleTimeString", ""]);
    return method
      ? `${when}.${method}("en-US", ${given})`
      : `new Intl.DateTimeFormat("en-US", ${given}).format(${when})`;
  });
  assert.ok((await refusedOf(t, cases, "America/New_York")).length < cases.length / 3);
});

test("text is ordered as Node orders it", async (t) => {
  const { below, pick, some } = generator(3);
  const span = (first, last) => many(last - first + 1, (_, i) => String.fromCodePoint(first + i));
  const alphabets = [
    span(0, 0x7f),
    [..."aAáÁàäâãåāăąbB 0019-"],
    [..."oOøØöőôơọỏsSßşșśšżźæae"],
    span(0xa0, 0x17f),
    [...span(0x386, 0x3ce), ...span(0x400, 0x45f), ..."ґҐ"],
    [..."az9$~–—•←→€…’\u200b\ufe0f✅⚠🚀🎉数据かカ한אبकก"],
  ];
  const options = { numeric: [true], sensitivity: ["base", "accent", "case", "variant"] };
  const cases = many(8000, () => {
    const letters = [...pick(alphabets), ...(below(3) ? [] : pick(alphabets))];
    const word = () => JSON.stringify(many(1 + below(3), () => pick(letters)).join(""));
    return `${word()}.localeCompare(${word()}, "en", ${some(options, 0.4)})`;
  });
  assert.ok((await refusedOf(t, cases)).length < cases.length / 4);
});

for (const zone of ["America/New_York", "Australia/Sydney", "America/Santiago"]) {
  test(`local times are Node's, also when the clocks change in ${zone}`, async (t) => {
    const days = ["03-10", "04-06", "04-07", "09-08", "10-05", "10-06", "11-03"];
    const cases = days.flatMap((date) =>
      many(24, (_, hour) => {
        const [month, day] = date.split("-").map(Number);
        const time = `${String(hour).padStart(2, "0")}:30`;
        return [
          `+new Date(2024, ${month - 1}, ${day}, ${hour})`,
          `new Date(2024, ${month - 1}, 1, ${hour}, 30).setDate(${day})`,
          `new Date("2024-${date}T12:00Z").setHours(${hour}, 15)`,
          `+new Date("2024-${date}T${time}")`,
          `+new Date("2024-${date}t${time}:00.5z")`,
          `Date.parse("2024-${date} ${time}:00")`,
          `Date.parse("2024-${date}T${time}-05:00")`,
          `Date.parse("${month}/${day}/2024 ${time} EST")`,
          `Date.parse("${month}/${day}/2024, ${hour % 12 || 12}:00:00 PM")`,
          `Date.parse("${month}/${day}/2024") + " " + Date.parse("2024-${date}")`,
        ];
      }).flat(),
    );
    assert.deepEqual(await refusedOf(t, cases, zone), []);
  });
}
