// Usage: SQUALL=PROGRAM node scripts/clients.js PAGE
// Measures, through squall, what each stock client does under each fault, and writes the tables.
import fs from "node:fs";

import { underFaults } from "../tests/e2e/support/cells.js";
import { mcpDependency, mcpRuntimes, onBooking } from "../tests/e2e/support/mcp-clients.js";
import { calendarOverHttp, stdio } from "../tests/e2e/support/mcp-servers.js";
import {
  cutArguments,
  errorFaults,
  modelFaults,
  modelRuntimes,
  streamFaults,
} from "../tests/e2e/support/model-clients.js";
import { provider } from "../tests/e2e/support/providers.js";
import { page } from "./clients-page.js";

// In seconds. The first is longer than the MCP SDKs' default timeout of 60 s. Clients that outlast it are
// measured again, by themselves. An MCP session keeps a real stream open, so its waits are not skipped.
const patience = { first: 70, models: 3600, mcp: 330 };

const outage = (mode) => ({ kind: "outage", mode });
const each = (modes, make) => Object.fromEntries(modes.map((mode) => [`\`${mode}\``, make(mode)]));
const byMode = (faults) => each(Object.keys(faults), (mode) => faults[mode]);

/** A table's columns, for a protocol. */
const modelTables = {
  errors(protocol) {
    const { overloaded, rate, quota, key, context } = errorFaults(protocol);
    return {
      ...each(["reset", "hang"], outage),
      "`error` (overloaded)": overloaded,
      "`rate-limit`": rate,
      "`quota`": quota,
      "`credential`": key,
      "`context-overflow`": context,
    };
  },
  streams: (protocol) => ({
    ...byMode(streamFaults),
    "`cut` in a tool call": cutArguments(protocol),
  }),
  answers: () => byMode(modelFaults),
};

const ways = { events: "iterated", helper: "accumulated" };

function modelCells(runtime, models) {
  return runtime.clients.flatMap(({ title, client, protocol, hows }) =>
    Object.entries(modelTables).flatMap(([table, columns]) =>
      (table === "streams" ? hows : ["whole"]).flatMap((how) =>
        Object.entries(columns(protocol)).map(([column, fault]) => ({
          ...{ table, column, client, how, fault },
          row: ways[how] ? `${title}, ${ways[how]}` : title,
          dependency: { protocol, upstream: models.base(protocol) },
        })),
      ),
    ),
  );
}

const mcpTables = {
  failures: each(
    ["reset", "hang", "error", "rpc-error", "tool-error", "dead-session", "kill"],
    outage,
  ),
  replies: each(Object.keys(streamFaults), (mode) => ({ kind: "stream", mode })),
};

async function mcpCells(t, runtime) {
  const cells = [];
  for (const { title, client, generation } of runtime.clients) {
    const { url } = await calendarOverHttp(t, generation);
    for (const [transport, where] of [
      ["HTTP", url],
      ["stdio", stdio.calendar(generation)],
    ])
      for (const [table, columns] of Object.entries(mcpTables))
        for (const [column, fault] of Object.entries(columns)) {
          if (fault.mode === "kill" && transport === "HTTP") continue;
          if (fault.mode === "dead-session" && (transport === "stdio" || generation > 2025))
            continue;
          const [row, dependency] = [`${title}, ${transport}`, mcpDependency(where)];
          cells.push({ table, row, column, client, dependency, fault: onBooking(fault) });
        }
  }
  return cells;
}

async function measureFor(t, runtime, planned, seconds) {
  // No client waits for these, so the others' time counts from when all are under way.
  const prompt = ["context-overflow", "rpc-error"];
  const cells = planned.map((cell, id) => ({
    ...cell,
    id,
    mayWait: !prompt.includes(cell.fault.mode),
  }));
  const { control, treatment, calls } = await underFaults(t, runtime, cells, { patience: seconds });
  return cells.map((cell) => {
    const where = `${cell.row}, ${cell.column}`;
    const { error, waiting } = control[cell.id];
    if (error || waiting) throw new Error(`${where}: the control failed: ${error?.message}`);
    const seen = treatment[cell.id];
    if (!calls[cell.id].some(({ fired }) => fired))
      throw new Error(`${where}: no fault fired; the client saw ${JSON.stringify(seen)}`);
    return { ...cell, seen, calls: calls[cell.id] };
  });
}

async function measure(t, runtime, planned, longPatience) {
  const cells = await measureFor(t, runtime, planned, patience.first);
  const waiting = cells.filter(({ seen }) => seen.waiting);
  if (waiting.length === 0) return cells;
  const timed = waiting.map((cell) => ({ ...cell, timed: true }));
  const again = await measureFor(t, runtime, timed, longPatience);
  return cells.map((cell) => again[waiting.indexOf(cell)] ?? cell);
}

const cleanUps = [];
const t = { after: (cleanUp) => cleanUps.push(cleanUp) };
try {
  console.log("Measuring.");
  const models = await provider(t);
  async function inTurn(runtimes, cellsOf, longPatience) {
    const measured = [];
    for (const runtime of Object.values(runtimes))
      measured.push(...(await measure(t, runtime, await cellsOf(runtime), longPatience)));
    return measured;
  }
  const lanes = await Promise.all([
    inTurn(modelRuntimes, (runtime) => modelCells(runtime, models), patience.models),
    inTurn(mcpRuntimes, (runtime) => mcpCells(t, runtime), patience.mcp),
  ]);
  const cells = lanes.flat();
  fs.writeFileSync(process.argv[2], page(cells, patience));
  console.log(`Wrote ${cells.length} results to ${process.argv[2]}.`);
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}
