// The real MCP clients and servers through squall. The oracle is the same pair without it.
import assert from "node:assert/strict";
import { describe } from "node:test";

import { alone, batch, beside, eachCell, kindOf, underFaults } from "../support/cells.js";
import { gateway, trial } from "../support/gateway.js";
import { mcpDependency, mcpRuntimes, onBooking } from "../support/mcp-clients.js";
import { protectedCalendar } from "../support/mcp-oauth.js";
import {
  calendarOverHttp,
  everythingOverHttp,
  pythonOverHttp,
  stdio,
} from "../support/mcp-servers.js";

const outage = (mode) => onBooking({ kind: "outage", mode, count: 1 });
const holds = (condition, what, seen) =>
  assert.ok(condition, `${what}: ${JSON.stringify({ ...seen, tools: undefined })}`);

/** Cells for one runtime: those that go through squall, and the `direct` ones to compare with. */
async function cellsOf(t, runtime) {
  const cells = { healthy: [], errors: [], broken: [], direct: [] };
  const [everything, python] = await Promise.all([everythingOverHttp(t), pythonOverHttp(t)]);

  for (const { client, generation } of runtime.clients) {
    const http = (options) => calendarOverHttp(t, generation, options);
    const direct = (what, where, more) => {
      const id = `${client} direct ${what}`;
      cells.direct.push({ id, client, [Array.isArray(where) ? "command" : "url"]: where, ...more });
      return id;
    };
    const add = (group, what, where, more) => {
      const dependency = mcpDependency(where);
      cells[group].push({ id: `${client} ${what}`, client, what, dependency, ...more });
    };
    const healthy = (what, where, more) =>
      add("healthy", what, where, { twin: direct(what, where, more), ...more });

    healthy("streamed", (await http()).url);
    healthy("json", (await http({ json: true })).url);
    healthy("stdio", stdio.calendar(generation));
    // These servers are of the 2025 generation, to which the newer client falls back.
    healthy("python", python.url);
    healthy("everything", everything.url, { work: "everything" });
    if (client !== "2026") healthy("everything, stdio", stdio.everything, { work: "everything" });
    if (client !== "2025") healthy("python, stdio", stdio.python);

    const modes = ["error", "rate-limit", "reset", "rpc-error", "tool-error", "dead-session"];
    for (const trouble of modes.slice(0, generation === 2025 ? undefined : -1)) {
      const { url, events } = await http();
      const twin = direct(trouble, (await http({ trouble })).url);
      const fault = trouble === "rate-limit" ? onBooking({ kind: trouble }) : outage(trouble);
      add("errors", trouble, url, { fault, twin, events });
    }
    for (const [mode, twin] of [
      ["kill", direct("kill", stdio.calendar(generation, "--dies"))],
      ["tool-error", `${client} direct tool-error`],
      ["error", `${client} direct rpc-error`],
    ])
      add("errors", `stdio ${mode}`, stdio.calendar(generation), { fault: outage(mode), twin });

    for (const mode of ["cut", "reset", "stall", "pings-only", "error-event", "garbage"]) {
      const { url, events } = await http();
      const fault = onBooking({ kind: "stream", mode });
      add("broken", `stream ${mode}`, url, { fault, events, mayWait: mode !== "error-event" });
    }
  }
  return cells;
}

function checkError({ what, twin, events }, seen, direct) {
  const real = direct[twin];
  holds(real.error || real.result.isError, "the real failure shows", real);
  // The body of an HTTP error is the server's own choice.
  const shape = ({ error, result, next }) => ({
    error: { ...kindOf(error), ...(/^(error|rate)/.test(what) && { code: undefined }) },
    isError: result?.isError,
    next,
  });
  assert.deepEqual(shape(seen), shape(real));
  if (seen.result) holds(seen.result.content[0].text, "the model is told why", seen);
  if (events) assert.equal(events.length, 1, "only the control's booking reaches the server");
}

function checkBroken({ what, events }, seen) {
  holds(!seen.result, "no result arrives", seen);
  if (/stall|pings/.test(what)) holds(seen.waiting && !seen.error, "it waits", seen);
  if (/error-event/.test(what)) holds(seen.error && seen.next === "works", "one call fails", seen);
  assert.equal(events.length, 2, "the server did the work all the same");
}

describe("MCP SDKs", () => {
  for (const [name, runtime] of Object.entries(mcpRuntimes))
    batch(name, async (t) => {
      const { healthy, errors, broken, ...rest } = await cellsOf(t, runtime);
      const overHttp = healthy.filter(({ dependency }) => dependency.upstream);
      const direct = await beside(t, runtime, overHttp, rest.direct);
      const cells = [...healthy, ...errors, ...broken];
      const { control, treatment, calls } = await underFaults(t, runtime, cells);

      await t.test("with nothing armed, the results equal those without squall", () =>
        eachCell(healthy, (cell) => {
          const { id, twin } = cell;
          const real = direct[twin];
          holds(!real.error && (real.next === "works" || real.progressed), "it works", real);
          const served = overHttp.includes(cell) ? [direct[`served ${id}`]] : [];
          for (const seen of [control[id], treatment[id], ...served])
            assert.deepEqual(seen, real);
        }),
      );
      await t.test("a fault by tool name hits that tool alone", () =>
        eachCell([...errors, ...broken], ({ id, what }) => {
          holds(control[id].result?.structuredContent, "the control books", control[id]);
          assert.deepEqual(treatment[id].slots, control[id].slots);
          const hit = calls[id].filter(({ fired }) => fired).map(({ name }) => name);
          assert.deepEqual(/dead|kill/.test(what) ? hit.slice(0, 1) : hit, ["call create_event"]);
        }),
      );
      await t.test("an injected failure looks as the real one does, then and afterwards", () =>
        eachCell(errors, (cell) => checkError(cell, treatment[cell.id], direct)),
      );
      await t.test("a broken reply stream gives no result", () =>
        eachCell(broken, (cell) => checkBroken(cell, treatment[cell.id])),
      );
    });
});

// The servers know only their own addresses, and refuse a token that is meant for any other.
describe("MCP's OAuth flow", () => {
  for (const [name, runtime] of Object.entries(mcpRuntimes))
    trial(`${name}: discovery, registration and login work through the gateway`, async (t) => {
      const dependencies = {};
      const cells = [];
      for (const { client, generation } of runtime.clients) {
        const server = await protectedCalendar(t, generation);
        dependencies[`tools-${client}`] = mcpDependency(server.url);
        dependencies[`auth-${client}`] = { protocol: "oauth", upstream: server.authUrl };
        cells.push({ id: client, client, server, oauth: true });
      }
      const { at } = await gateway(t, { dependencies });
      for (const cell of cells) cell.url = `http://${at[`tools-${cell.id}`]}/mcp`;
      const seen = await alone(t, runtime, cells);
      eachCell(cells, ({ id, server }) => {
        holds(seen[id].next === "works" && !seen[id].error, "it books", seen[id]);
        assert.deepEqual([server.log, server.events.length], [["login"], 1]);
      });

      // Were the real addresses left in, no fault could reach a refresh.
      const read = async (url) => (await fetch(url)).json();
      for (const { id, url } of cells) {
        const challenge = (await fetch(url, { method: "POST" })).headers.get("www-authenticate");
        const [, metadata] = /resource_metadata="([^"]+)"/.exec(challenge);
        const { resource, authorization_servers: servers } = await read(metadata);
        const { issuer, token_endpoint } = await read(
          new URL("/.well-known/oauth-authorization-server", servers[0]),
        );
        assert.deepEqual([new URL(metadata).host, resource], [at[`tools-${id}`], url]);
        assert.deepEqual([issuer, new URL(token_endpoint).host], [servers[0], at[`auth-${id}`]]);
      }
    });
});
