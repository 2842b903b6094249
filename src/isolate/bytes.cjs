// Text to bytes and back: TextEncoder, TextDecoder, atob, btoa, the common uses of Buffer, and
// random bytes.

const LONE_SURROGATE = /[\ud800-\udfff]/gu;

/** Over Latin-1 text: ASCII or a whole UTF-8 character, or else the longest start of a broken one. */
const UTF8_PIECE = new RegExp(
  String.raw`([\0-\x7f]{1,4096}|[\xc2-\xdf]T|THREE T|FOUR TT)|THREE|FOUR T?|[^]`
    .replaceAll("THREE", String.raw`(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]T)`)
    .replaceAll("FOUR", String.raw`(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3]T)`)
    .replaceAll("T", String.raw`[\x80-\xbf]`)
    .replaceAll(" ", ""),
  "g",
);

/** @param {Uint8Array | Uint16Array} units */
function fromUnits(units) {
  const pieces = [];
  for (let at = 0; at < units.length; at += 8192) {
    pieces.push(
      String.fromCharCode.apply(null, /** @type {any} */ (units.subarray(at, at + 8192))),
    );
  }
  return pieces.join("");
}

/** @template {Uint8Array | Uint16Array} T @param {string} text @param {T} units */
function toUnits(text, units) {
  for (let at = 0; at < text.length; at++) units[at] = text.charCodeAt(at);
  return units;
}

/** @typedef {{encode: (text: string) => Uint8Array, decode: (bytes: Uint8Array) => string}} Codec */

/** @type {Codec} */
const latin1 = { encode: (text) => toUnits(text, new Uint8Array(text.length)), decode: fromUnits };

/** @type {Codec} */
const utf8 = {
  encode: (text) => new Uint8Array(engine.encodeUtf8(text.replace(LONE_SURROGATE, "\ufffd"))),
  decode: (bytes) =>
    engine.decodeUtf8(bytes) ??
    fromUnits(bytes).replace(UTF8_PIECE, (_, whole) =>
      whole ? String(engine.decodeUtf8(latin1.encode(whole))) : "\ufffd",
    ),
};

/** @type {Codec} */
const base64 = {
  encode(text) {
    const standard = /[-_]/.test(text) ? text.replaceAll("-", "+").replaceAll("_", "/") : text;
    const digits = standard.replace(/[\s=]+/g, "");
    return new Uint8Array(engine.decodeBase64(digits + ["", "", "==", "="][digits.length % 4]));
  },
  decode: engine.encodeBase64,
};

/** @type {Record<string, Codec>} */
const codecs = {
  utf8,
  latin1,
  binary: latin1,
  ascii: latin1,
  base64,
  base64url: {
    encode: base64.encode,
    decode: (bytes) =>
      base64.decode(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""),
  },
  hex: {
    encode: (text) => Uint8Array.from(text.match(/[\da-f]{2}/giy) ?? [], (x) => parseInt(x, 16)),
    decode: (bytes) => Array.from(bytes, (x) => x.toString(16).padStart(2, "0")).join(""),
  },
  utf16le: {
    encode: (text) => new Uint8Array(toUnits(text, new Uint16Array(text.length)).buffer),
    decode: (bytes) =>
      fromUnits(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
  },
};

/** @param {string} name */
function codecNamed(name) {
  const key = String(name).toLowerCase().replaceAll("-", "").replace("iso88591", "latin1");
  if (Object.hasOwn(codecs, key)) return codecs[key];
  throw new RangeError(`the encoding ${name} needs ctx_execute; here are ${Object.keys(codecs)}`);
}

/** @param {ArrayBuffer | ArrayBufferView} source */
function viewOf(source) {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (!ArrayBuffer.isView(source)) throw new TypeError("expected an ArrayBuffer or a typed array");
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
}

exports.TextEncoder = class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return utf8.encode(String(text));
  }
};

/**
 * How many bytes at the end are only the start of a character.
 * @param {Uint8Array} bytes
 * @param {unknown} codec
 */
function unfinishedLength(bytes, codec) {
  if (codec === latin1) return 0;
  if (codec !== utf8) {
    const odd = bytes.length % 2;
    return odd + ((bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? 2 : 0);
  }
  const tail = fromUnits(bytes.subarray(-3));
  return (
    tail.match(/(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/)?.[0].length ?? 0
  );
}

exports.TextDecoder = class TextDecoder {
  #codec;
  #isPastStart = false;

  /** What a stream's last piece left over. */
  #held = new Uint8Array();

  constructor(encoding = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    this.#codec = codecNamed(encoding);
    this.encoding = encoding.toLowerCase();
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {ArrayBuffer | ArrayBufferView} source */
  decode(source = new Uint8Array(), { stream = false } = {}) {
    const keepsBom = this.ignoreBOM || this.#isPastStart;
    const all = this.#held.length ? Buffer.concat([this.#held, viewOf(source)]) : viewOf(source);
    const end = all.length - (stream ? unfinishedLength(all, this.#codec) : 0);
    const bytes = all.subarray(0, end);
    this.#held = new Uint8Array(all.subarray(end));
    this.#isPastStart = stream && (this.#isPastStart || end > 0);

    const isStrict = this.fatal && this.#codec === utf8;
    const text = isStrict ? engine.decodeUtf8(bytes) : this.#codec.decode(bytes);
    if (text === undefined) throw new TypeError("the bytes are not valid UTF-8");
    return text[0] === "\ufeff" && !keepsBom ? text.slice(1) : text;
  }
};

/** @param {string} message */
const invalidCharacter = (message) =>
  Object.assign(new Error(message), { name: "InvalidCharacterError" });

/** @param {unknown} text */
exports.atob = (text) => {
  const digits = String(text).replace(/[\t\n\f\r ]+/g, "");
  const padding = digits.length % 4 ? 0 : digits.endsWith("==") ? 2 : Number(digits.endsWith("="));
  if (digits.length % 4 === 1 || /[^A-Za-z\d+/]/.test(digits.slice(0, digits.length - padding))) {
    throw invalidCharacter("atob: the text is not base64");
  }
  return fromUnits(base64.encode(digits));
};

/** @param {unknown} text */
exports.btoa = (text) => {
  if (/[\u0100-\uffff]/.test(String(text))) {
    throw invalidCharacter('btoa takes only Latin-1; use Buffer.from(text).toString("base64")');
  }
  return base64.decode(latin1.encode(String(text)));
};

/** Where Node's methods differ from those of Uint8Array, they are here or they are absent. */
class Buffer extends Uint8Array {
  /** @param {any} source @param {any} [encodingOrOffset] @param {any} [length] @returns {Buffer} */
  static from(source, encodingOrOffset, length) {
    if (typeof source !== "string") {
      return new Buffer(source?.type === "Buffer" ? source.data : source, encodingOrOffset, length);
    }
    const bytes = codecNamed(encodingOrOffset ?? "utf8").encode(source);
    return new Buffer(/** @type {ArrayBuffer} */ (bytes.buffer));
  }

  /** @param {Uint8Array[]} pieces */
  static concat(pieces, length = pieces.reduce((sum, piece) => sum + piece.length, 0)) {
    const whole = new Buffer(length);
    let at = 0;
    for (const piece of pieces) {
      const part = piece.subarray(0, length - at);
      whole.set(part, at);
      at += part.length;
    }
    return whole;
  }

  /** @param {number} length @param {unknown} [fill] @param {string} [encoding] */
  static alloc = (length, fill = 0, encoding) => new Buffer(length).fill(fill, 0, length, encoding);
  static isBuffer = (/** @type {unknown} */ value) => value instanceof Buffer;

  /** @param {unknown} source @param {string} [encoding] */
  static byteLength = (source, encoding) => Buffer.from(source, encoding).length;

  toString(encoding = "utf8", start = 0, end = this.length) {
    return codecNamed(encoding).decode(this.subarray(start, end));
  }

  toJSON() {
    return { type: "Buffer", data: [...this] };
  }

  /** @param {number} [start] @param {number} [end] */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /** @param {unknown} value @param {...any} rest a start, an end and an encoding, each optional */
  fill(value, ...rest) {
    const [start, end] = rest.filter((given) => typeof given !== "string");
    if (typeof value === "number") return super.fill(value, start, end);
    const pattern = Buffer.from(
      value,
      rest.find((given) => typeof given === "string"),
    );
    this.subarray(start, end).forEach((_, i, part) => (part[i] = pattern[i % pattern.length]));
    return this;
  }

  /**
   * @param {"indexOf" | "lastIndexOf"} method
   * @param {unknown} value
   * @param {any[]} rest
   * @returns {number}
   */
  #seek(method, value, [from, encoding]) {
    if (typeof from === "string") [from, encoding] = [undefined, from];
    if (typeof value === "number") {
      return super[method](value & 0xff, from ?? (method === "indexOf" ? 0 : -1));
    }
    const sought = fromUnits(Buffer.from(value, encoding));
    return fromUnits(this)[method](sought, from < 0 ? this.length + from : from);
  }

  /** @param {unknown} value @param {...any} rest an offset and an encoding, each optional */
  indexOf(value, ...rest) {
    return this.#seek("indexOf", value, rest);
  }

  /** @param {unknown} value @param {...any} rest */
  lastIndexOf(value, ...rest) {
    return this.#seek("lastIndexOf", value, rest);
  }

  /** @param {unknown} value @param {...any} rest */
  includes(value, ...rest) {
    return this.indexOf(value, ...rest) >= 0;
  }
}
exports.Buffer = Buffer;

exports.crypto = {
  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    engine.fillRandom(viewOf(array));
    return array;
  },

  randomUUID() {
    const bytes = new Uint8Array(16);
    engine.fillRandom(bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; // version 4
    bytes[8] = (bytes[8] & 0x3f) | 0x80; // the variant of RFC 9562
    return codecs.hex.decode(bytes).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};
