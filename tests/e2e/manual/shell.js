// A reader's terminal: one command after another, in one folder and with one set of variables.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { binary, project } from "../support/squall.js";
import { until } from "../support/wait.js";

const longestCommand = 400_000;

export function terminal(t) {
  const [here, own] = [project(t), project(t)];
  fs.symlinkSync(binary, own.path("squall"));
  const servers = [];
  let folder = here.folder;

  const start = (script) =>
    here.start(["-o", "pipefail", "-ac", `cd "$0"\n${script}`, folder], {
      ...{ program: "bash", env: self.env, timeout: longestCommand },
    });

  // A command that ends in "&" is a server, which says so once it listens.
  async function serve(command) {
    const server = start(`exec ${command.slice(0, -1)}`);
    servers.push(server);
    server.ended.catch(() => {});
    let log = "";
    server.child.stderr.on("data", (chunk) => (log += chunk));
    const hasStarted = () => {
      assert.equal(server.child.exitCode, null, log);
      return log.includes('"event":"started"');
    };
    await until(`\`${command}\` has started`, hasStarted, longestCommand);
    return "";
  }

  const self = {
    ...here,
    env: { HOME: own.folder, PATH: `${own.folder}:${process.env.PATH}`, LANG: "C.UTF-8" },

    /** Runs a command that must exit with `code`, and gives what it printed. */
    async sh(command, code = 0) {
      if (command.endsWith(" &")) return serve(command);
      const saved = own.path("variables");
      const ended = await start(`trap 'env -0 >"${saved}"' EXIT\nexec 2>&1\n${command}`).ended;
      assert.ok(
        ended.code === Number(code),
        `\`${command}\` exited with ${ended.code}, not ${code}:\n${ended.output}`,
      );
      const entries = own.read("variables").split("\0").slice(0, -1);
      self.env = Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s, 2)));
      folder = self.env.PWD;
      return ended.output;
    },

    /** Copies a file or folder of the checkout, with a link in place of its node_modules. */
    copy(from, to = ".") {
      fs.cpSync(from, here.path(to), {
        recursive: true,
        filter: (file) => !/^(node_modules|\.squall|\.venv)$/.test(path.basename(file)),
      });
      const modules = path.join(from, "node_modules");
      if (fs.existsSync(modules)) fs.symlinkSync(modules, here.path(`${to}/node_modules`));
    },

    async stopServers() {
      for (const { child, ended } of servers) {
        child.kill("SIGTERM");
        const { code, output } = await ended;
        assert.equal(code, 0, output);
      }
    },
  };
  return self;
}
