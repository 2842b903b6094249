// What the jail adds to a script, against no sandbox and against bubblewrap.
import assert from "node:assert/strict";
import { World, hasProgram } from "../../tests/e2e/harness.js";
import { bare, inARow, paced, race, ratio } from "../measure.js";

/** @typedef {import("../main.js").Bench} Bench */

/** The same namespaces and about the same view as our jail. @param {string} project */
const bubblewrapOptions = (project) =>
  `--unshare-all --die-with-parent --new-session --proc /proc --dev /dev --tmpfs /tmp
   --ro-bind /usr /usr --ro-bind /etc /etc --ro-bind /bin /bin --ro-bind /lib /lib
   --ro-bind-try /lib64 /lib64 --bind ${project} ${project}`.split(/\s+/);

/** @param {Bench} bench */
export default async function (bench) {
  const world = new World({ files: { "a.txt": "a\n" } });
  world.sh("git init -q");
  const options = { cwd: world.project, env: world.env };
  const { run } = await world.connect();
  /** @param {string} language @param {string} code @param {object} [more] */
  const jailed = (language, code, more) => async () =>
    assert.match((await run(language, code, more)).text, /^hi\n/);

  const echo = jailed("shell", "echo hi");
  const sh = () => bare("sh", ["-c", "echo hi"], options);

  const apart = await race({ echo: paced(echo), sh: paced(sh) }, { rounds: 150, warmups: 20 });
  bench.report(ratio("jailed echo, paced / bare sh -c", apart.echo, apart.sh, 1.5));
  const inRow = await race({ echo: inARow(echo), sh: inARow(sh) }, { rounds: 9, warmups: 1 });
  bench.report(ratio("jailed echo, back to back / bare sh -c", inRow.echo, inRow.sh, 1.5));

  if (hasProgram("bwrap")) {
    const bwrap = async () =>
      assert.equal(
        await bare("bwrap", [...bubblewrapOptions(world.project), "sh", "-c", "echo hi"], options),
        "hi\n",
      );
    const times = await race({ echo, bwrap });
    bench.report(ratio("jailed echo / bubblewrap", times.echo, times.bwrap, 1));
  } else {
    bench.skip("jailed echo / bubblewrap", "needs bwrap");
  }

  for (const [language, program, flag, code] of [
    ["python", "python3", "-c", "print('hi')"],
    ["javascript", "node", "-e", "console.log('hi')"],
  ]) {
    const contenders = {
      ours: jailed(language, code),
      plain: () => bare(program, [flag, code], options),
    };
    const { ours, plain } = await race(contenders, { rounds: 40 });
    bench.report(ratio(`jailed ${program} / bare`, ours, plain, 1.4));
  }

  const { draft } = await race(
    { draft: jailed("shell", "echo hi | tee -a a.txt", { sandbox: "draft" }) },
    { rounds: 20 },
  );
  bench.report({ name: "a draft run that edits one file", value: draft, unit: "ms" });
  await world.end();
}
