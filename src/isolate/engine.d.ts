/** What engine.c gives to the files of this folder. Scripts do not see it. */
declare const engine: {
  /** Writes to standard output (1) or standard error (2), unbuffered. */
  write(fd: number, text: string): void;

  /** The bridge: see bridge_port.h. */
  send(line: string): void;
  receive(timeoutMs: number): import("../../sdk/api.cjs").Reply | undefined;

  /** See json_value.h. */
  stringifyPlain(value: unknown): string | undefined;

  /**
   * These run code under the file name "script", with top-level await. They throw only if it does
   * not compile. `value` is that of the last statement.
   */
  runScript(code: string): Promise<{ value: unknown }>;
  runModule(code: string): [Promise<void>, Record<string, unknown>];
  compiles(code: string): boolean;

  /** Runs promise callbacks until none is left. */
  runJobs(): void;

  /** Sets the function that hears of each rejection without a handler, and of late handlers. */
  onRejection(
    listener: (promise: Promise<unknown>, reason: unknown, handled: boolean) => void,
  ): void;

  /** Milliseconds on the steady clock. */
  now(): number;

  /** The engine's own Math.random is seeded before the fork, so every run would repeat it. */
  random(): number;
  fillRandom(bytes: Uint8Array): void;

  /** The text must be well formed. What is not UTF-8 gives undefined. */
  encodeUtf8(text: string): ArrayBuffer;
  decodeUtf8(bytes: Uint8Array): string | undefined;

  /** Decoding skips what is not in the alphabet, and needs the padding. */
  encodeBase64(bytes: Uint8Array): string;
  decodeBase64(text: string): ArrayBuffer;
};
