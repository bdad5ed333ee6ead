// Whatever is wrong, squall names the cause and the cure, and never passes.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { certificate } from "../support/certificates.js";
import { freePort } from "../support/ports.js";
import { shortDeadline, stage, together } from "../support/scenario.js";
import { project } from "../support/squall.js";
import { serve } from "../support/upstreams.js";

const good = `version: 1
dependencies:
  calendar: {protocol: http, upstream: "http://127.0.0.1:1", env: CALENDAR_URL}
agent:
  command: touch started
task: {payload: x, deadline: 5s}
experiments:
  - name: calendar-down
    question: Does it hold?
    fault: {kind: outage, target: calendar}
`;

function assertSays({ output }, patterns) {
  for (const pattern of patterns) assert.match(output.replace(/\s+/g, " "), pattern);
}

describe("a bad file is exit 2, and starts nothing", together, () => {
  const edits = {
    "a misspelt key": ["deadline", "deadlin", /squall\.yaml:6:20:/, /\^ .*"deadline"/],
    "a misspelt target": ["target: calendar", "target: calender", /:10:35:/, /"calendar"\?/],
    "a duplicate key": ["agent:", "version: 1\nagent:", /:4:1:/, /version/],
    "no question": ["    question: Does it hold?\n", "", /squall\.yaml:\d+:\d+:/, /question/],
    "a duration without a unit": ["5s", "5", /:6:30:/, /\ds\b/],
    "an unset variable": ["http://127.0.0.1:1", "${NOT_SET}", /:3:\d+:/, /NOT_SET/],
    "an unclosed quote": ["touch", '"touch', /squall\.yaml:\d+:\d+:/],
    "nothing in it": [good, "", /squall\.yaml/],
  };
  for (const [name, [from, to, ...patterns]] of Object.entries(edits)) {
    it(name, async (t) => {
      const folder = project(
        t,
        good.replace(from, () => to),
      );
      for (const command of ["check", "run"]) {
        const ended = await folder.squall([command]);
        assert.equal(ended.code, 2, ended.output);
        assertSays({ output: ended.stderr }, patterns);
      }
      assert.ok(!folder.has("started"));
    });
  }
});

describe("bad usage is exit 2", together, () => {
  const usages = {
    "no file": [["run", "-f", "none.yaml"], /none\.yaml/, /squall init/],
    "an unknown experiment": [["run", "calendar-dwon"], /calendar-dwon/, /calendar-down/],
    "an unknown flag": [["run", "--sede", "1"], /--sede/],
    "a seed that is no number": [["run", "--seed", "x"], /seed/],
    "an unknown command": [["rnu"], /rnu/],
    "no history": [["judge", "none.jsonl"], /none\.jsonl/],
    "a history that is none": [["judge", "squall.yaml"], /squall\.yaml/, /history/],
  };
  for (const [name, [args, ...patterns]] of Object.entries(usages)) {
    it(name, async (t) => {
      const folder = project(t, good);
      const ended = await folder.squall(args);
      assert.equal(ended.code, 2, ended.output);
      assertSays(ended, patterns);
      assert.ok(!folder.has("started"));
    });
  }
});

describe("a run that cannot show anything is exit 3", together, () => {
  const calendarAt = (upstream, keys) => ({
    dependencies: { calendar: { protocol: "http", upstream, env: "CALENDAR_URL", ...keys } },
  });
  const refusedCertificate = (name, trusted, pattern) => async (t) => {
    const { key, cert, file } = certificate(t, name);
    let requests = 0;
    const { url } = await serve(t, (_, response) => response.end(`${++requests}`), { key, cert });
    return {
      ...calendarAt(url, trusted && { ca: file }),
      says: [/calendar/, /certificate/, pattern],
      check: () => assert.equal(requests, 0),
    };
  };

  const rows = {
    "a busy port to listen on": async (t) => {
      const { port } = await serve(t, () => {});
      return {
        ...calendarAt(`http://127.0.0.1:${await freePort()}`, { listen: `127.0.0.1:${port}` }),
        says: [new RegExp(`${port}`), /in use|busy|taken|already/, /listen/],
      };
    },
    "a stranger on the service agent's port": async (t) => {
      let requests = 0;
      const { url, port } = await serve(t, (_, response) => response.end(`${++requests}`));
      return {
        shape: "service",
        task: { http: { url } },
        env: { PORT: `${port}` },
        says: [new RegExp(`${port}`), /in use|busy|taken|already/],
        check: () => assert.equal(requests, 0),
      };
    },
    "a stranger on a service's port": async (t) => {
      const { port } = await serve(t, () => {});
      return {
        services: [{ command: "sleep 60", ready: `127.0.0.1:${port}` }],
        says: [new RegExp(`${port}`), /in use|busy|taken|already/],
      };
    },
    "a service that exits": async () => ({
      services: [
        { command: "echo no licence >&2; exit 7", ready: `127.0.0.1:${await freePort()}` },
      ],
      says: [/no licence/, /\b7\b/],
    }),
    "an agent that does not exist": () => ({
      command: ["./no-such-agent"],
      says: [/no-such-agent/, /agent\.command/],
    }),
    "an agent that the shell cannot find": () => ({
      command: "no-such-agent --fast",
      says: [/no-such-agent.*not found/],
    }),
    ...Object.fromEntries(
      ["service", "blpop"].map((shape) => [
        `a ${shape} agent that exits as it starts`,
        () => ({
          shape,
          command: "echo config is missing >&2; exit 4",
          says: [/config is missing/],
        }),
      ]),
    ),
    "a dead upstream": async () => {
      const port = await freePort();
      return {
        ...calendarAt(`http://127.0.0.1:${port}`),
        says: [/calendar/, new RegExp(`${port}`)],
      };
    },
    "a dead Redis": async () => {
      const upstream = `redis://127.0.0.1:${await freePort()}`;
      return {
        shape: "blpop",
        dependencies: { jobs: { protocol: "redis", upstream, env: "JOBS_URL" } },
        says: [/jobs/, new RegExp(new URL(upstream).port)],
      };
    },
    "an untrusted certificate": refusedCertificate("IP:127.0.0.1", false, /\bca\b/),
    "a certificate for another name": refusedCertificate(
      "DNS:other.invalid",
      true,
      /mismatch|name/,
    ),
    "a failing control": () => ({
      agent: async ({ call }) => {
        await call("calendar GET /slots");
        throw new Error("no room is free");
      },
      says: [/control/, /no room is free/],
    }),
    "a control that lacks a declared effect": () => ({
      task: { effects: ["calendar POST /event"] },
      says: [/control/, /POST \/event\b/],
    }),
    "a failing reset": () => ({ task: { reset: "exit 5" }, says: [/reset/] }),
    "a failing enqueue": () => ({
      shape: "blpop",
      task: { deadline: shortDeadline },
      queue: { enqueue: "echo no producer >&2; exit 5" },
      says: [/enqueue/, /no producer/],
    }),
    ...Object.fromEntries(
      [
        ["with", ["calendar POST /events"]],
        ["without", undefined],
      ].map(([word, effects]) => [
        `an agent with its URL set in code, ${word} effects`,
        async (t) => ({
          command: `curl --silent --data x ${(await serve(t, (_, reply) => reply.end("ok"))).url}`,
          task: { effects },
          says: [/calendar/, /CALENDAR_URL/],
        }),
      ]),
    ),
  };
  for (const [name, makeRow] of Object.entries(rows)) {
    it(name, async (t) => {
      const row = await makeRow(t);
      const staged = await stage(t, { fault: { kind: "outage", target: "calendar" }, ...row });
      const ended = await staged.project.squall(["run"]);
      assert.equal(ended.code, 3, ended.output);
      assertSays(ended, row.says);
      row.check?.();
    });
  }
});
