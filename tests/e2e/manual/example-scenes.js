// A copy of each example's folder, and what the table in its README says of the two agents.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { root } from "../support/squall.js";
import { serveHosts } from "./network.js";

/** Checks the last run: each experiment's verdict, and its error findings. */
const gave = (here, wanted) => async () => {
  const last = fs.readdirSync(here.path(".squall/histories")).sort().at(-1);
  const { stdout } = await here.squall(["judge", `.squall/histories/${last}`, "--json", "-"]);
  const got = JSON.parse(stdout).experiments.map(({ name, verdict, findings }) => {
    const errors = findings.filter(({ severity }) => severity === "error");
    return [name, verdict, ...errors.map(({ id }) => id)].join(" ");
  });
  assert.deepEqual(got, wanted);
};

// The new environment is lent the packages that `make test` installed. With no index, pip then
// succeeds only if those meet the example's requirements.
function lendPackages(here, environment) {
  const prefix = path.join(root, "build/python", environment);
  Object.assign(here.env, { PATH: `${prefix}/bin:${here.env.PATH}`, PIP_NO_INDEX: "1" });
  function lend() {
    const packages = `lib/${fs.readdirSync(here.path(".venv/lib"))[0]}/site-packages`;
    here.write(`.venv/${packages}/lent.pth`, `${prefix}/${packages}\n`);
  }
  return { "python3 -m venv .venv && . .venv/bin/activate": lend };
}

// The provider that stands for a real one is the example's own script.
const provide = async (t, here, port) =>
  Object.assign(here.env, await serveHosts(t, { "api.openai.com": port }));

export const exampleScenes = {
  // The README's table is that of `make demo`, which is run for the project's own README.
  async "examples/scheduler/README.md"(t, here) {
    here.copy(path.join(root, "examples/scheduler"));
    await provide(t, here, 8390);
  },

  async "examples/langgraph-mcp/README.md"(t, here) {
    here.copy(path.join(root, "examples/langgraph-mcp"));
    await provide(t, here, 8401);
    const after = {
      ...lendPackages(here, "langgraph"),
      "squall run": gave(here, [
        "tool-goes-quiet hung timeout-missing",
        "tool-keeps-failing hung retry-unbounded",
        "cut-tool-call corrupted cut-stream-accepted",
      ]),
      "AGENT=hardened squall run": gave(here, [
        "tool-goes-quiet degraded",
        "tool-keeps-failing degraded",
        "cut-tool-call recovered",
      ]),
    };
    return { after };
  },

  "examples/langgraph-support/README.md"(t, here) {
    here.copy(path.join(root, "examples/langgraph-support"));
    const after = {
      ...lendPackages(here, "langgraph"),
      "AGENT=hardened squall run"() {
        const file = here.read("squall.yaml");
        const names = [...file.matchAll(/^ +- name: (.*)/gm)].map(([, name]) => name);
        assert.deepEqual(names, ["database-down", "slow-model", "corrupt-task", "token-expires"]);
        for (const found of [/protocol: postgres/, /protocol: sqs/, /turns:/]) assert.match(file, found);
      },
    };
    return { after };
  },

  "examples/celery-worker/README.md"(t, here) {
    here.copy(path.join(root, "examples/celery-worker"));
    const after = {
      ...lendPackages(here, "clients"),
      "squall run": gave(here, [
        "helpdesk-down hung retry-unbounded",
        "sent-twice corrupted duplicate-effect",
        "corrupt-task corrupted invalid-accepted",
      ]),
      "AGENT=hardened squall run": gave(here, [
        "helpdesk-down degraded",
        "sent-twice recovered",
        "corrupt-task recovered",
      ]),
    };
    return { after };
  },
};
