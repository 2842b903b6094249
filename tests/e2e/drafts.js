// What the tests of drafts share.
import { world } from "./harness.js";
import { GIT_INIT } from "./jails.js";

export const files = {
  ".gitignore": "build/\n*.log\n",
  "a.txt": "one\ntwo\n",
  "b.txt": "b\n",
  "old/x": "x\n",
  "old/deep/y": "y\n",
};

const SNAPSHOT = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cat {} \\; ";
export const snapshot = (w) => w.sh(SNAPSHOT).split("\n").sort().join("\n");
export const runOf = (text) => text.match(/ctx_apply\({"id":"(r\d+)"}\)/)[1];

/** Connects to a server of the world's, with calls for drafting and applying. */
export async function connect(w, options) {
  const server = await w.connect(options);
  const draft = (code, more) => server.sh(code, { sandbox: "draft", ...more });
  const apply = (id, more) => server.call("ctx_apply", { id, ...more });
  return { w, draft, apply, ...server };
}

/** The same, in a new world whose project is a repository of `files`. */
export async function start(t, prepare = () => {}) {
  const w = world(t, { files });
  w.sh(GIT_INIT);
  prepare(w);
  return connect(w);
}
