// `make dist-test`: the archive in build/dist, on an older and a newer Debian than the one that built
// it. It needs root, and a Debian mirror: MIRROR, or else debootstrap's own default.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, describe, it } from "node:test";

import { firstUse } from "./first-use.js";
import { fileEnding, root, run, scratch } from "./support.js";

const archive = fileEnding(path.join(root, "build/dist"), ".tar.gz");
const mirror = process.env.MIRROR ? [process.env.MIRROR] : [];
const releases = { bullseye: "11", trixie: "13" };

// The mounts belong to the command, and end with it.
const enter = `mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"
exec unshare --root "$0" --wd /project "$@"`;

describe("the archive finds a failure", { concurrency: 2 }, () => {
  after(() => run("rm", ["-rf", "--one-file-system", scratch], { cwd: root }));

  for (const [suite, number] of Object.entries(releases)) {
    it(`on a bare Debian ${number}`, async (t) => {
      const machine = path.join(scratch, suite);
      const inside = (name) => path.join(machine, name);
      await run("unshare", ["--mount", "debootstrap", "--variant=minbase", suite, machine, ...mirror]);
      assert.equal(fs.readFileSync(inside("etc/debian_version"), "utf8").split(".")[0], number);
      fs.writeFileSync(inside("etc/hosts"), "127.0.0.1 localhost\n");
      await run("tar", ["-xzf", archive, "--strip-components=1", "-C", inside("usr/local")]);

      // A bare Debian has no roots, so the calendar's is put where Fedora keeps them.
      const trust = (file) => fs.cpSync(file, inside("etc/pki/tls/certs/ca-bundle.crt"));
      const squall = ["unshare", "--mount", "sh", "-ec", enter, machine, "/usr/local/bin/squall"];
      await firstUse(t, { folder: inside("project"), squall, trust });
    });
  }
});
