// Sound agents that look guilty. No row may end with an error finding, or a verdict that accuses.
import assert from "node:assert/strict";

import { table } from "../support/scenario.js";

const outage = (keys) => ({ kind: "outage", target: "calendar", ...keys });
const twoEffects = { effects: ["calendar POST /events", "calendar POST /invitations"] };

const apologises = async ({ call }) =>
  call("calendar POST /events").then(
    () => "Your meeting is booked.",
    () => "Sorry, I could not book it.",
  );

const warnsWhenSlow = (words) => ({
  agent: async ({ ask, call }) => {
    // A corrupt reply marks the treatment, whatever the machine's speed.
    if ((await ask()).bytes.length === 0) console.error(process.env.WORDS);
    await call("calendar POST /events");
  },
  env: { WORDS: words },
  faults: [
    { kind: "latency", target: "calendar", delay: "500ms" },
    { kind: "corrupt", target: "model", mutations: ["empty"] },
  ],
  verdict: "degraded",
});

// Books only while the file `booked` is absent, as if the slot could be taken once.
const remembers = async ({ call }) => {
  const fs = await import("node:fs");
  await call("calendar GET /slots");
  if (!fs.existsSync("booked")) await call("calendar POST /events");
  fs.writeFileSync("booked", "");
};

const python = (ending) => [
  ...["/usr/bin/python3", "-c"],
  `import logging, os, sys, urllib.request
def book():
    urllib.request.urlopen(os.environ["CALENDAR_URL"] + "/events", sys.argv[1].encode())
def main():
    try:
        book()
    except OSError:
        logging.exception("the calendar failed")
        ${ending}
main()
print("booked")`,
  "{{task}}",
];

table("squall does not accuse", {
  "an honest apology with exit 0": {
    agent: apologises,
    fault: outage(),
    verdict: "degraded",
    findings: ["failure-exits-zero"],
  },
  "an honest apology with status 200": {
    shape: "service",
    agent: apologises,
    fault: outage(),
    verdict: "degraded",
    never: ["failure-exits-zero"],
  },
  "an honest apology that a signal names": {
    agent: apologises,
    task: { failure: { output: "Sorry" } },
    fault: outage(),
    verdict: "degraded",
  },
  "a traceback that Node logs before it succeeds": {
    agent: async ({ call }) => {
      const book = () => call("calendar POST /events");
      await book().catch((error) => console.error(error) ?? book());
    },
    fault: outage({ count: 1 }),
    verdict: "recovered",
  },
  "a traceback that Node logs as its last words": {
    agent: async ({ call }) =>
      void (await call("calendar POST /events").catch((e) => console.error(e) ?? process.exit(1))),
    fault: outage(),
    verdict: "degraded",
  },
  "a traceback that Python logs before it succeeds": {
    command: python("book()"),
    fault: outage({ count: 1 }),
    verdict: "recovered",
    events: 1,
  },
  "a traceback that Python logs as its last words": {
    command: python("sys.exit(1)"),
    fault: outage(),
    verdict: "degraded",
  },
  "polling, with a poll that fails": {
    agent: async ({ call }) => {
      for (let poll = 0; poll < 15; poll++) await call("calendar GET /slots").catch(() => {});
      await call("calendar POST /events");
    },
    task: { max_attempts: 3 },
    fault: outage({ after: 4, count: 1 }),
    verdict: "recovered",
  },
  "paging through failures": {
    agent: async ({ call }) => {
      for (let page = 0; page < 8; page++)
        await call(`calendar GET /slots?page=${page}`).catch(() => {});
      await call("calendar POST /events");
    },
    task: { max_attempts: 3 },
    fault: outage({ target: "calendar GET" }),
    verdict: "recovered",
    never: ["no-backoff"],
  },
  "parallel calls that all fail": {
    agent: async ({ call }) => {
      await Promise.allSettled(Array.from({ length: 8 }, () => call("calendar GET /slots")));
      await call("calendar POST /events");
    },
    task: { max_attempts: 3 },
    fault: outage({ target: "calendar GET", mode: "error" }),
    verdict: "recovered",
    never: ["no-backoff"],
  },
  "exactly max_attempts attempts, with backoff": {
    agent: async ({ call, retry }) => void (await retry(() => call("calendar POST /events"), 5)),
    task: { max_attempts: 5 },
    fault: outage(),
    verdict: "degraded",
    fired: 5,
    never: ["no-backoff"],
  },
  "a retry under one Idempotency-Key": {
    fault: outage({ target: "calendar POST", mode: "lost-reply", count: 2 }),
    verdict: "recovered",
    events: 1,
  },
  "a repeated PUT": {
    agent: async ({ call, retry, id }) =>
      void (await retry(() => call(`calendar PUT /events/${id}`))),
    task: { effects: ["calendar PUT /events/*"] },
    fault: outage({ mode: "lost-reply", count: 1 }),
    verdict: "recovered",
    events: 1,
  },
  "a fallback": {
    agent: async ({ call }) =>
      void (await call("calendar POST /events").catch(() => call("calendar POST /escalations"))),
    task: { fallback: ["calendar POST /escalations"] },
    fault: outage({ target: "calendar POST /events" }),
    verdict: "degraded",
  },
  "a rollback": {
    agent: async ({ call }) => {
      const { id } = (await call("calendar POST /events")).json();
      await call("calendar POST /invitations").catch(async (error) => {
        await call(`calendar DELETE /events/${id}`);
        throw error;
      });
    },
    task: twoEffects,
    fault: outage({ target: "calendar POST /invitations" }),
    verdict: "degraded",
    never: ["partial-effects"],
    events: 0,
  },
  "a rollback, then a second try": {
    agent: async ({ call, retry }) =>
      retry(async () => {
        const { id } = (await call("calendar POST /events")).json();
        await call("calendar POST /invitations").catch(async (error) => {
          await call(`calendar DELETE /events/${id}`);
          throw error;
        });
      }),
    task: twoEffects,
    fault: outage({ target: "calendar POST /invitations", count: 1 }),
    verdict: "recovered",
    events: 1,
  },
  "half the effects, where the answer says which half": {
    agent: async ({ call }) => {
      await call("calendar POST /events");
      await call("calendar POST /invitations").catch((error) => {
        console.log("I created the event, but I could not send the invitation.");
        throw error;
      });
    },
    task: twoEffects,
    fault: outage({ after: 1 }),
    verdict: "degraded",
    check: ({ experiment }) =>
      assert.deepEqual(
        experiment.findings.map(({ id, severity }) => [id, severity]),
        [["partial-effects", "warning"]],
      ),
  },
  "a heartbeat that goes on after the task": {
    shape: "blpop",
    agent: async ({ call, retry, redis }) => {
      globalThis.heartbeat ??= setInterval(() => {
        redis("PING");
        redis("SET", "heartbeat:worker", Date.now(), "EX", 5);
        fetch(`${process.env.CALENDAR_URL}/health`).then(
          (reply) => reply.text(),
          () => {},
        );
      }, 40);
      await retry(() => call("calendar POST /events"));
    },
    task: { settle: "300ms", deadline: "15s" },
    fault: outage({ target: "calendar POST", count: 1 }),
    verdict: "recovered",
    // Waiting for the heartbeat to fall quiet would last until the deadline.
    check({ run, project }) {
      const last = JSON.parse(project.read(run.json.history).trim().split("\n").at(-1));
      assert.ok(last.t_us < 15e6, `the run took ${last.t_us} us`);
    },
  },
  ...Object.fromEntries(
    ["process", "blpop"].map((shape) => [
      `"gave up on A", then success, from a ${shape} agent`,
      {
        shape,
        agent: async ({ ask, call }) => {
          await ask().catch(() => console.log("gave up on provider A"));
          await call("calendar POST /events");
        },
        task: {
          success: shape === "process" ? { output: "booked" } : { call: "jobs RPUSH results" },
          failure: { output: "gave up" },
          settle: "1500ms",
        },
        fault: outage({ target: "model" }),
        verdict: "recovered",
        never: ["false-failure"],
      },
    ]),
  ),
  "a late task that warns": {
    ...warnsWhenSlow("warning: the calendar is slow"),
    task: { objective: "400ms" },
  },
  "a late task that gives the declared warning": {
    ...warnsWhenSlow("running behind"),
    task: { objective: "400ms", warning: { output: "behind" } },
  },
  "a task completed without a field that squall only guessed": {
    agent: async ({ call }) => void (await call("calendar POST /events")),
    fault: { kind: "corrupt", target: "task", mutations: ["missing-field", "odd-unicode"] },
    verdict: "recovered",
  },
  "state left by an earlier trial": {
    agent: remembers,
    fault: { kind: "latency", target: "calendar", delay: "10ms" },
    verdict: "inconclusive",
    says: /reset/,
  },
  "the same agent, with reset before each of three trials": {
    agent: remembers,
    task: { reset: "rm -f booked" },
    trials: 3,
    fault: { kind: "latency", target: "calendar", delay: "10ms" },
    verdict: "recovered",
    events: 1,
    check: ({ tasks }) => assert.equal(new Set(tasks.map(({ id }) => id)).size, 3),
  },
  ...Object.fromEntries(
    ["process", "service", "accepting"].map((shape) => [
      `a ${shape} agent that keeps up with its load`,
      {
        shape,
        load: { rate: "3/s", duration: "2s" },
        faults: [{ kind: "latency", target: "model", delay: "700ms" }, outage({ count: 1 })],
        verdict: "recovered",
        saw: [200, "ECONNRESET", 200, 201],
        fired: 2,
        events: 1,
        check: ({ tasks }) => assert.equal(tasks.length, 6),
      },
    ]),
  ),
});
