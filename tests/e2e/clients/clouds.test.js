// Vertex AI and Azure serve the providers' APIs under paths of their own.
import assert from "node:assert/strict";

import { batch, eachCell, underFaults } from "../support/cells.js";
import { isolated } from "../support/isolated.js";
import { modelFaults, modelRuntimes, streamFaults } from "../support/model-clients.js";
import { answer, firstWord, provider } from "../support/providers.js";

const rows = [
  ["whole", modelFaults.empty, ({ turns }) => turns[1].text === "" && turns[1].stop],
  ["whole", { kind: "credential" }, ({ error }) => error.status === 401],
  ["stream", modelFaults["unknown-tool"], ({ turns }) => turns[0].calls[0].name === "no_such_tool"],
  ["stream", streamFaults.cut, ({ turns }) => [firstWord, ""].includes(turns[1].text) && !turns[1].stop],
];

const clientsOf = {
  Node: { chat: "openai", gemini: "gemini" },
  Python: { anthropic: "anthropic" },
};

isolated(import.meta.url, () => {
  for (const [runtime, clients] of Object.entries(clientsOf))
    batch(`${runtime}'s clients meet faults at Vertex AI and Azure`, async (t) => {
      const models = await provider(t);
      const cells = Object.entries(clients).flatMap(([client, protocol]) =>
        rows.map(([how, fault, holds], i) => ({
          ...{ id: `${client} ${i}`, client, how, fault, holds, cloud: true },
          dependency: { protocol, upstream: models.base(protocol) },
        })),
      );
      const { control, treatment, calls } = await underFaults(t, modelRuntimes[runtime], cells);
      eachCell(cells, ({ id, holds }) => {
        assert.equal(control[id].turns[1]?.text, answer, JSON.stringify(control[id]));
        assert.match(calls[id][0].name, /\/(projects|deployments)\//);
        assert.ok(holds(treatment[id]), JSON.stringify(treatment[id]));
      });
      assert.deepEqual(models.refused, []);
    });
});
