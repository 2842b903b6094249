// setTimeout and its kin, on a binary heap ordered by time and then by age.

/** @type {Timer[]} */
const heap = [];
let started = 0;

class Timer {
  isCleared = false;
  due = 0;
  order = 0;

  /**
   * @param {Function} callback
   * @param {unknown} delay
   * @param {unknown[]} args
   * @param {boolean} repeats
   */
  constructor(callback, delay, args, repeats) {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function to call");
    this.callback = () => callback(...args);
    this.delayMs = Math.max(Number(delay) || 0, repeats ? 1 : 0);
    this.repeats = repeats;
    schedule(this);
  }
}

/** @param {number} a @param {number} b */
const comesFirst = (a, b) =>
  a < heap.length && (heap[a].due - heap[b].due || heap[a].order - heap[b].order) < 0;

/** @param {number} a @param {number} b */
function swap(a, b) {
  [heap[a], heap[b]] = [heap[b], heap[a]];
  return b;
}

/**
 * The clock stands still within a turn of the loop, as Node's does, so that timers set together
 * fire in the order of their delays.
 * @type {number | undefined}
 */
let turnStart;

/** @param {Timer} timer */
function schedule(timer) {
  timer.due = (turnStart ??= engine.now()) + timer.delayMs;
  timer.order = started++;
  for (let at = heap.push(timer) - 1; at > 0 && comesFirst(at, (at - 1) >> 1);) {
    at = swap(at, (at - 1) >> 1);
  }
}

function takeFirst() {
  swap(0, heap.length - 1);
  const first = /** @type {Timer} */ (heap.pop());
  for (let at = 0; ;) {
    const child = comesFirst(2 * at + 2, 2 * at + 1) ? 2 * at + 2 : 2 * at + 1;
    if (!comesFirst(child, at)) return first;
    at = swap(at, child);
  }
}

/** Ends a turn. Gives the time of the next timer, or Infinity. */
exports.nextDue = () => {
  turnStart = undefined;
  while (heap[0]?.isCleared) takeFirst();
  return heap.length ? heap[0].due : Infinity;
};

/** Fires the next timer, if it is due. */
exports.fireNext = () => {
  if (!heap.length || heap[0].due > engine.now()) return;
  const timer = takeFirst();
  if (timer.repeats) schedule(timer);
  timer.callback();
};

/** @param {unknown} timer */
function clear(timer) {
  if (timer instanceof Timer) timer.isCleared = true;
}

exports.Timer = Timer;

/** @type {Record<string, (callback: any, ...args: unknown[]) => unknown>} */
exports.globals = {
  setTimeout: (callback, delay, ...args) => new Timer(callback, delay, args, false),
  setInterval: (callback, delay, ...args) => new Timer(callback, delay, args, true),
  setImmediate: (callback, ...args) => new Timer(callback, 0, args, false),
  queueMicrotask: (callback) => void Promise.resolve().then(() => callback()),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};
