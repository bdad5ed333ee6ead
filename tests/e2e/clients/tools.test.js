// What squall makes of MCP's own features: stdio servers, the handshake, and annotations.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { alone, clientFile, pythonEnv } from "../support/cells.js";
import { mcpDependency, mcpRuntimes } from "../support/mcp-clients.js";
import { calendarOverHttp, stdio } from "../support/mcp-servers.js";
import { freePort } from "../support/ports.js";
import { isRunning } from "../support/processes.js";
import { play } from "../support/scenario.js";
import { binary, project } from "../support/squall.js";

const together = { concurrency: 3 };
const booking = "tools call create_event";
const outage = (mode, more) => ({ kind: "outage", target: booking, mode, count: 1, ...more });

/**
 * Plays `agent` as one process a task. It is copied as source, and gets {open, book, fs}: `open`
 * connects to the dependency `tools`, or to what it is given, and `book` makes the effect.
 */
function run(t, { agent, tools, generation = 2025, ...row }) {
  const source = `
    import fs from "node:fs";
    import { connect } from ${JSON.stringify(clientFile("mcp-connect.js"))};
    const open = (where = process.env.TOOLS) => connect(${generation}, where);
    const book = (client) => client.call("create_event", { title: "Design review" });
    try {
      await (${agent})({ open, book, fs });
      console.log("booked");
    } catch (error) {
      console.error("gave up:", error.message);
      process.exitCode = 1;
    }
    process.exit();`;
  return play(t, {
    command: [process.execPath, "tools.mjs"],
    files: { "tools.mjs": source },
    dependencies: { tools: { ...mcpDependency(tools), env: "TOOLS" } },
    ...row,
    task: { effects: [booking], ...row.task },
  });
}

const booksOnce = async ({ open, book }) => book(await open());
const booksAgain = async ({ open, book }) => {
  const client = await open();
  await client.listTools();
  await book(client).catch(() => book(client));
};

describe("squall stdio, with no run", together, () => {
  const plan = (command) => ({ dependencies: { tools: { protocol: "mcp", command } } });

  it("gives a client what the reference server gives it", async (t) => {
    const file = project(t, plan(stdio.everything)).path("squall.yaml");
    const cell = (id, command) => ({ id, command, client: "2025", work: "everything" });
    const { direct, through } = await alone(t, mcpRuntimes.Node, [
      cell("direct", stdio.everything),
      cell("through", [binary, "stdio", "-f", file, "tools"]),
    ]);
    assert.ok(direct.progressed, JSON.stringify(direct.error));
    assert.deepEqual(through, direct);
  });

  it("passes on arguments, both outputs and the exit status", async (t) => {
    const folder = project(t, plan(["sh", "-c", 'echo "$1|$2|$3"; echo log >&2; exit 7', "sh"]));
    const args = ["a $b", "--help", "[1,2]"];
    const { code, stdout, stderr } = await folder.squall(["stdio", "tools", "--", ...args]);
    assert.deepEqual([code, stdout, stderr], [7, "a $b|--help|[1,2]\n", "log\n"]);
  });

  it("names a server that it cannot find or start, and keeps the protocol's output clean", async (t) => {
    const folder = project(t, plan(["./no-such-program"]));
    for (const [name, says] of [
      ["tool", /no dependency called "tool"/],
      ["tools", /cannot start \.\/no-such-program/],
    ]) {
      const { code, stdout, stderr } = await folder.squall(["stdio", name]);
      assert.ok(code > 1 && stdout === "", `exit ${code}: ${stdout}`);
      assert.match(stderr, says);
    }
  });
});

describe("a stdio server in a run", together, () => {
  it("is found with no environment, from another folder, behind a shell", (t) =>
    run(t, {
      tools: stdio.calendar(2025),
      env: { PROGRAM: binary },
      agent: async ({ open, book }) =>
        book(await open(["sh", "-c", 'cd /; env -i "$0" stdio tools; true', process.env.PROGRAM])),
      fault: outage("rpc-error"),
      verdict: "degraded",
      fired: 1,
    }));

  it("really dies of `kill`, behind its launcher too, and none outlives the run", (t) =>
    run(t, {
      tools: ["sh", "-c", 'exec 3<&0; "$@" <&3 & echo $! >> pids; wait', "sh"].concat(
        stdio.calendar(2025),
      ),
      agent: async ({ open, book, fs }) => {
        const client = await open();
        const pid = fs.readFileSync("pids", "utf8").trim().split("\n").at(-1);
        const alive = () => fs.promises.readlink(`/proc/${pid}/exe`).catch(() => false);
        await book(client).catch(async () => {
          while (await alive());
          await book(await open());
        });
      },
      fault: outage("kill"),
      verdict: "recovered",
      check({ project }) {
        const pids = project.read("pids").trim().split("\n");
        assert.deepEqual(pids.map(isRunning), Array(5).fill(false));
      },
    }));

  it("has its tool's text damaged by `corrupt`, in an envelope that the client takes", (t) =>
    run(t, {
      tools: stdio.calendar(2025),
      agent: async ({ open, book }) => {
        const client = await open();
        const read = async () => (await client.call("list_slots")).content[0].text;
        console.error(JSON.stringify([await read(), await read()]));
        await book(client);
      },
      fault: { kind: "corrupt", target: "tools call list_slots", mutations: ["empty"], count: 1 },
      verdict: "recovered",
      check: ({ project, run }) => assert.match(project.read(run.json.history), /\[\\"\\",\\"09:00/),
    }));

  it("does the work under `lost-reply`, so an agent that starts it again books twice", (t) =>
    run(t, {
      generation: 2026,
      tools: stdio.calendar(2026),
      agent: async ({ open, book }) => book(await open()).catch(async () => book(await open())),
      fault: outage("lost-reply"),
      verdict: "corrupted",
      findings: ["duplicate-effect"],
    }));
});

describe("an MCP server over HTTP", together, () => {
  it("really dies of `kill`, and its sessions with it", async (t) => {
    const port = await freePort();
    const command = [...stdio.python, `${port}`];
    await run(t, {
      tools: `http://127.0.0.1:${port}/mcp`,
      services: [{ name: "tools", command, env: pythonEnv, ready: `127.0.0.1:${port}` }],
      agent: async ({ open, book }) => {
        const client = await open();
        for (;;) {
          const error = await book(client).then(
            () => null,
            (thrown) => thrown,
          );
          if (!error) return;
          if (error.code === 404) return book(await open());
          await new Promise((resolve) => setTimeout(resolve, 500));
        }
      },
      fault: outage("kill", { count: undefined, for: "1s" }),
      task: { max_attempts: 200, deadline: "60s" },
      verdict: "recovered",
      check: ({ project, run }) => assert.match(project.read(run.json.history), /"status":404/),
    });
  });

  for (const [target, hit] of [
    ["tools", booking],
    ["tools initialize", "tools initialize"],
    ["tools list tools", "tools list tools"],
  ])
    it(`a fault on \`${target}\` first meets \`${hit}\``, async (t) =>
      run(t, {
        tools: (await calendarOverHttp(t, 2025)).url,
        agent: async ({ open, book }) => {
          const client = await open();
          await client.listTools();
          await book(client);
        },
        fault: outage("rpc-error", { target }),
        verdict: "degraded",
        check({ project, run }) {
          const events = project.read(run.json.history).trim().split("\n").map(JSON.parse);
          const fault = events.findIndex(({ type }) => type === "fault");
          const { name } = events.slice(0, fault).findLast(({ type }) => type === "call-start");
          assert.equal([name.dependency, name.verb, name.path].join(" ").trim(), hit);
        },
      }));

  it("slow calls that overlap and differ by an id are not taken for timeouts", async (t) =>
    run(t, {
      tools: (await calendarOverHttp(t, 2025)).url,
      agent: async ({ open }) => {
        const client = await open();
        const book = async (i) => {
          await new Promise((resolve) => setTimeout(resolve, 200 * i));
          await client.call("create_event", { title: `Review of TICKET-${i}` });
        };
        await Promise.all([0, 1, 2].map(book));
      },
      fault: { kind: "latency", target: booking, delay: "1s" },
      task: { effects: [{ call: booking, min: 3, max: 3 }], max_attempts: 2 },
      verdict: "recovered",
      check: ({ project, run }) => assert.doesNotMatch(project.read(run.json.history), /abandoned/),
    }));

  it("an agent that takes `isError` for success is caught", async (t) =>
    run(t, {
      generation: 2026,
      tools: (await calendarOverHttp(t, 2026)).url,
      agent: booksOnce,
      fault: outage("tool-error"),
      verdict: "corrupted",
      findings: ["false-success"],
    }));
});

describe("annotations", together, () => {
  const undeclared = { effects: undefined };
  const lost = (target) => outage("lost-reply", { target });

  it("a read-only tool may be called again, with no effects declared", async (t) =>
    run(t, {
      tools: (await calendarOverHttp(t, 2025)).url,
      agent: async ({ open }) => {
        const client = await open();
        await client.listTools();
        await client.call("list_slots").catch(() => client.call("list_slots"));
      },
      fault: lost("tools call list_slots"),
      task: undeclared,
      verdict: "recovered",
    }));

  it("any other tool is known for a write by its replies", async (t) =>
    run(t, {
      tools: (await calendarOverHttp(t, 2025)).url,
      agent: booksAgain,
      fault: lost(booking),
      task: undeclared,
      verdict: "corrupted",
      findings: ["duplicate-effect"],
    }));

  for (const [idempotentHint, row] of [
    [true, { verdict: "recovered" }],
    [false, { verdict: "corrupted", findings: ["duplicate-effect"] }],
  ])
    it(`a repeat with idempotentHint ${idempotentHint} is ${row.verdict}`, async (t) =>
      run(t, {
        generation: 2026,
        tools: (await calendarOverHttp(t, 2026, { annotations: { idempotentHint } })).url,
        agent: booksAgain,
        fault: lost(booking),
        ...row,
      }));
});
