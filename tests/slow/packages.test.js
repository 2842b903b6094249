import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { hasProgram, sluice, unless, world } from "../e2e/harness.js";

const build = path.dirname(sluice);
const MAIN_JOB = `sluice exec js 'console.log(6 * 7)' && sluice query '40 + 2'`;

test("make install lays down a hardened program, its man page and completions", (t) => {
  const w = world(t);
  w.sh(`DESTDIR="${w.root}/staged" cmake --install "${build}" --prefix /opt/own`);
  const prefix = `${w.root}/staged/opt/own`;
  const sh = (command) => w.sh(`PATH="${prefix}/bin:$PATH"; cd "${w.project}"; ${command}`);

  assert.equal(sh(MAIN_JOB), "42\n42\n");
  assert.match(sh(`readelf -d "${prefix}/bin/sluice"`), /BIND_NOW[^]*PIE/);
  assert.match(
    sh(`man -M "${prefix}/share/man" sluice`),
    /sluice serve[^]*--reply-bytes[^]*sluice audit/,
  );

  const bash = `. ${prefix}/share/bash-completion/completions/sluice; COMP_WORDS=(sluice $*)
    COMP_CWORD=$#; _sluice sluice; echo \${COMPREPLY[*]}`;
  assert.equal(
    sh(`bash -c '${bash}' - se; bash -c '${bash}' - serve --re`),
    "serve search\n--reply-bytes\n",
  );
  const fish = `source ${prefix}/share/fish/vendor_completions.d/sluice.fish; complete -C $argv[1]`;
  assert.match(
    sh(`fish -c '${fish}' 'sluice pur'; fish -c '${fish}' 'sluice serve --re'`),
    /^purge\t.*\n--reply-bytes\n$/,
  );
  const zsh = `compadd() { print -- $@ }; words=(sluice serve); CURRENT=3; PREFIX=-`;
  assert.match(
    sh(`zsh -c '${zsh}; . ${prefix}/share/zsh/vendor-completions/_sluice'`),
    /--sandbox --reply-bytes/,
  );
});

test(
  "the Debian package declares its libraries and runs",
  unless(hasProgram("dpkg-deb"), "dpkg"),
  (t) => {
    const w = world(t);
    w.sh(
      `cpack --config "${build}/CPackConfig.cmake" -B ../out && dpkg-deb -x ../out/*.deb ../unpacked`,
    );
    const depends = w.sh("dpkg-deb -f ../out/*.deb Depends");
    for (const name of ["esbuild", "libcurl4", "libmicrohttpd12", "libc6"]) {
      assert.ok(depends.includes(name), name);
    }
    const notices = w.read("../unpacked/usr/share/doc/sluice/copyright").split("\n==== ");
    for (const name of ["QuickJS", "yyjson", "xxHash", "GLib", "libuv", "gumbo", "libfyaml"]) {
      assert.match(notices.find((notice) => notice.startsWith(name)) ?? "", /Copyright/, name);
    }
    assert.match(w.read("../unpacked/usr/share/sluice/apparmor-profile"), /bin\/sluice[^]*userns/);
    assert.equal(w.sh(`PATH="${w.root}/unpacked/usr/bin:$PATH"; ${MAIN_JOB}`), "42\n42\n");
  },
);
