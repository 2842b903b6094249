// structuredClone, for the types that the isolate has.

/** @param {any} value @param {(value: unknown) => any} clone */
function shell(value, clone) {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (ArrayBuffer.isView(value)) {
    const view = /** @type {any} */ (value);
    return new view.constructor(
      clone(view.buffer),
      view.byteOffset,
      view.length ?? view.byteLength,
    );
  }
  if (value instanceof Error) {
    const copy = Object.setPrototypeOf(new Error(value.message), Object.getPrototypeOf(value));
    return Object.assign(copy, { stack: value.stack });
  }
  return [Number, String, Boolean].some((type) => value instanceof type)
    ? Object(value.valueOf())
    : {};
}

/** @param {unknown} value */
function refuseUncloneable(value) {
  const opaque = [Function, Promise, WeakMap, WeakSet].find((type) => value instanceof type);
  if (opaque || typeof value === "symbol") {
    const error = new Error(`a ${opaque?.name ?? "Symbol"} cannot be cloned`);
    throw Object.assign(error, { name: "DataCloneError" });
  }
}

/** @param {unknown} root */
exports.structuredClone = (root) => {
  const copies = new Map();

  /** @param {any} value */
  function clone(value) {
    refuseUncloneable(value);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);

    const copy = shell(value, clone);
    copies.set(value, copy);
    if (copy instanceof Map) {
      for (const [key, item] of value) copy.set(clone(key), clone(item));
    } else if (copy instanceof Set) {
      for (const item of value) copy.add(clone(item));
    } else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
      for (const key of Object.keys(value)) {
        const member = { value: clone(value[key]), writable: true, enumerable: true };
        Object.defineProperty(copy, key, { ...member, configurable: true });
      }
    }
    return copy;
  }
  return clone(root);
};
