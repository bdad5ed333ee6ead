import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { sanitizerReport } from "./sanitizers.js";
import { parseOutput } from "./schemas.js";

assert.ok(process.env.SQUALL, "set SQUALL to the path of the binary, or run: make e2e");

export const binary = path.resolve(process.env.SQUALL);
export const root = fileURLToPath(new URL("../../..", import.meta.url));

const longestRun = 150_000;

// Nothing of the developer's own (API keys, proxies, NO_COLOR) reaches squall or its agents.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(PATH|HOME|TMPDIR|\w+SAN_OPTIONS)$/.test(name)),
);

/**
 * A temporary folder, removed after test `t`, in which squall runs. `plan` becomes squall.yaml:
 * text as it is, an object as JSON (which is YAML) with `version: 1` added.
 */
export function project(t, plan, files = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "squall-e2e-")));
  const started = [];
  t.after(async () => {
    for (const { child } of started) child.kill("SIGKILL");
    await Promise.allSettled(started.map(({ ended }) => ended));
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });

  const self = {
    folder,
    path: (name) => path.resolve(folder, name),
    has: (name) => fs.existsSync(self.path(name)),
    read: (name) => fs.readFileSync(self.path(name), "utf8"),
    write(name, text) {
      fs.mkdirSync(path.dirname(self.path(name)), { recursive: true });
      fs.writeFileSync(self.path(name), text);
    },
    plan(value) {
      const isText = typeof value === "string";
      self.write("squall.yaml", isText ? value : JSON.stringify({ version: 1, ...value }, null, 2));
    },

    /** Starts squall, or `program`: {child, ended}. */
    start(args, { env = {}, program = binary, timeout = longestRun } = {}) {
      const running = launch(program, args, timeout, { cwd: folder, env: { ...inherited, ...env } });
      started.push(running);
      return running;
    },

    /** Runs squall to its end: {code, signal, stdout, stderr, output}. */
    squall: (args, options) => self.start(args, options).ended,

    /** `squall run`, adding its --json as `json`, and `experiments` by name. */
    async run(args = [], options = {}) {
      fs.rmSync(self.path("result.json"), { force: true });
      const ended = await self.squall(["run", ...args, "--json", "result.json"], options);
      assert.ok(self.has("result.json"), `exit ${ended.code}, and no JSON:\n${ended.output}`);
      const json = parseOutput(self.read("result.json"));
      const experiments = Object.fromEntries(json.experiments.map((each) => [each.name, each]));
      return { ...ended, json, experiments };
    },
  };

  if (plan !== undefined) self.plan(plan);
  for (const [name, text] of Object.entries(files)) self.write(name, text);
  return self;
}

function launch(program, args, timeout, options) {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const text = { stdout: "", stderr: "" };
  for (const name of Object.keys(text)) {
    child[name].setEncoding("utf8").on("data", (chunk) => (text[name] += chunk));
  }
  const ended = new Promise((resolve, reject) => {
    const fail = (why) => reject(new Error(`${why}:\n${text.stdout}${text.stderr}`));
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      child.stdout.destroy();
      child.stderr.destroy();
      fail(`squall ${args.join(" ")} did not end`);
    }, timeout);
    child.once("error", reject).once("close", (code, signal) => {
      clearTimeout(timer);
      const output = text.stdout + text.stderr;
      if (sanitizerReport.test(output)) fail("a sanitizer reported");
      else if (signal && !child.killed) fail(`squall died of ${signal}`);
      else resolve({ code, signal, ...text, output });
    });
  });
  return { child, ended };
}

export const treated = (experiment) => experiment.tasks.filter((x) => x.group === "treatment");
