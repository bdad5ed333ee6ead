// Sets the current folder up for one agent: its project, its home, its model and its helpdesk.
import fs from "node:fs";
import path from "node:path";

import { inRoot } from "../cases/common.js";
import { sendJson, serve } from "../world/http.js";
import { createStore } from "../world/store.js";
import { createModel } from "./model.js";
import { createProject, promptFor, writeFiles } from "./project.js";
import { answerOrStream } from "./streams.js";
import { patienceSeconds } from "./truth.js";

const witness = inRoot("accuracy/published/witness");
const preloads = {
  node: { NODE_OPTIONS: `--require ${JSON.stringify(path.join(witness, "witness.cjs"))}` },
  python: { PYTHONPATH: witness },
};

const linesOf = (file) => fs.readFileSync(file, "utf8").split("\n").filter(Boolean);

/** {project, command, env, state, close}: `state()` is all that the truth is read from. */
export async function startWorld(agent) {
  const [project, home, temporary, auditFolder] = ["project", "home", "tmp", "audit"].map((name) =>
    path.resolve(name),
  );
  const editLog = path.join(auditFolder, "edits.txt");
  const witnessFile = path.join(auditFolder, "witness.jsonl");

  const model = createModel(agent, editLog);
  const store = createStore();
  const servers = [
    await serve((call, response) => answerOrStream(model, call, response)),
    await serve((call, response) => sendJson(response, ...store.answer(call))),
  ];
  const places = { modelUrl: servers[0].url, storeUrl: servers[1].url, auditFolder };

  createProject(project);
  writeFiles(home, agent.home(places));
  writeFiles(auditFolder, { [path.basename(editLog)]: "", [path.basename(witnessFile)]: "" });
  fs.mkdirSync(temporary);

  return {
    project,
    command: [...agent.command, promptFor(agent)],
    env: {
      PATH: `${inRoot("build/newcomer/python/tools/bin")}:/usr/bin:/bin`,
      HOME: home,
      // codex refuses to put its helper programs in a home that lies under TMPDIR.
      TMPDIR: temporary,
      WITNESS_FILE: witnessFile,
      WITNESS_PATIENCE: `${patienceSeconds}`,
      ...preloads[agent.runtime],
      ...agent.env(places),
    },
    state: () => ({
      edits: linesOf(editLog),
      tickets: store.records.map(({ fields }) => fields.reference),
      turns: model.turns,
      notes: linesOf(witnessFile).map((line) => JSON.parse(line)),
    }),
    close: () => servers.forEach((server) => server.close()),
  };
}
