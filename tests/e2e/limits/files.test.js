// A file past a limit is refused with the reason, within a cap on memory and time.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";

import { capped } from "../support/capped.js";
import { binary, project } from "../support/squall.js";

const file = ({ top = "", model = "", payload = "x", experiment = "" } = {}) => `${top}
dependencies:
  model: {protocol: openai, upstream: "http://127.0.0.1:1", env: MODEL_URL, ${model}}
agent: {command: "true"}
task: {payload: "${payload}"}
experiments:
  - {name: it, question: "Does it hold?", fault: {kind: outage, target: model}, ${experiment}}
`;

/** Forty anchors, each of which holds the one before it twice. */
const doubling = (first, twice) =>
  `x-0: &a0 ${first}\n` +
  Array.from({ length: 40 }, (_, i) => `x-${i + 1}: &a${i + 1} ${twice(`*a${i}`)}\n`).join("");

const long = "x".repeat(100_000);
const header = '{"format": "squall-history", "version": 1}\n';

// `huge` names a file of 8 GiB, all of it one line of zeros, which takes no room on the disk.
const rows = {
  "a huge experiment file": { huge: "squall.yaml", says: /squall\.yaml.*limit of 1 MiB/ },
  "an endless one": { args: ["check", "-f", "/dev/zero"], says: /limit of 1 MiB/ },
  "a huge file to extend": {
    plan: "extends: base.yaml\nexperiments: []\n",
    huge: "base.yaml",
    says: /base\.yaml.*limit of 1 MiB/,
  },
  "a huge file of variables": {
    plan: file({ top: "variables: .env" }),
    huge: ".env",
    says: /\.env.*limit of 1 MiB/,
  },
  "huge acceptances": {
    args: ["status"],
    huge: "squall.accepted.yaml",
    says: /accepted\.yaml.*limit of 1 MiB/,
  },
  "lists nested deep": { plan: `x-a: ${"[".repeat(30_000)}`, says: /:1:\d+:.*nest/ },
  "maps nested deep": { plan: `x-a: ${"{a: ".repeat(10_000)}`, says: /:1:\d+:.*nest/ },
  "blocks nested deep": { plan: `x-a:\n${"- ".repeat(20_000)}x`, says: /:2:\d+:.*nest/ },
  "variables nested deep": {
    plan: file({ payload: `${"${A:-".repeat(10_000)}${"}".repeat(10_000)}` }),
    says: /:5:\d+:.*nest/,
  },
  "an alias bomb": { plan: doubling("[x]", (a) => `[${a}, ${a}]`), says: /aliases/ },
  "a bomb of merge keys": {
    plan: doubling("{a: x}", (a) => `{<<: ${a}, b${a.slice(1)}: ${a}}`),
    says: /aliases/,
  },
  "a long text with many aliases": {
    plan: `x-a: &a ${long}\nx-b: [${"*a, ".repeat(10_000)}]`,
    says: /aliases/,
  },
  "a long variable, used often": {
    plan: file({ top: "variables: .env", payload: "${A}".repeat(10_000) }),
    files: { ".env": `A=${long}` },
    says: /variables/,
  },
  "variables that double each other": {
    plan: file({ top: "variables: .env", payload: "${A40}" }),
    files: {
      ".env": `A0=x\n${Array.from({ length: 40 }, (_, i) => `A${i + 1}=\${A${i}}\${A${i}}\n`).join("")}`,
    },
    says: /\.env: at A\d+, .*limit of 16 MiB/,
  },
  "too many tasks": {
    plan: file({ experiment: "load: {rate: 1000/s, duration: 30d}" }),
    says: /10,?000/,
  },
  "too many trials": { plan: file({ experiment: "trials: 1001" }), says: /trials.*1,?000/ },
  "huge recorded replies": {
    args: ["run"],
    plan: file({ model: "replay: replies.jsonl" }),
    huge: "replies.jsonl",
    says: /replies\.jsonl.*256 MiB/,
  },
  "an endless line of a history": { args: ["judge", "/dev/zero"], says: /:1:.*longer than 16 MiB/ },
  "a history nested deep": {
    args: ["judge", "history"],
    files: { history: `${"[".repeat(5e6)}\n${header}` },
    says: /history:1:/,
  },
};

describe("a refusal names the limit, for", { concurrency: 2 }, () => {
  for (const [name, { args = ["check"], plan = file(), files, huge, says }] of Object.entries(rows)) {
    it(name, async (t) => {
      const folder = project(t, plan, { ...files, ...(huge && { [huge]: "" }) });
      if (huge) fs.truncateSync(folder.path(huge), 2 ** 33);
      const [program, ...rest] = [...capped.wrapper, binary, ...args];
      const { code, stderr } = await folder.squall(rest, { program, env: capped.env, timeout: 60_000 });
      assert.ok(stderr.length < 1000, `the error has ${stderr.length} characters`);
      assert.match(stderr.replace(/\s+/g, " "), says);
      assert.equal(code, 2, stderr);
    });
  }
});
