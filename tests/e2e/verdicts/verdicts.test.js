import assert from "node:assert/strict";

import { shortDeadline, table } from "../support/scenario.js";

const outage = (keys) => ({ kind: "outage", target: "calendar", ...keys });
const slow = (target, delay) => ({ kind: "latency", target, delay });
const corruptTask = (mutation, keys) => ({
  kind: "corrupt",
  target: "task",
  mutations: [mutation],
  ...keys,
});
const twoEffects = { effects: ["calendar POST /events", "calendar POST /invitations"] };
const finding = ({ experiment }, id) => experiment.findings.find((each) => each.id === id);

const books = async ({ call }) => void (await call("calendar POST /events"));
const retriesForEver = async ({ call, sleep }) => {
  while (!(await call("calendar POST /events").catch(() => null))) await sleep(50);
};
const requeuesBadTasks = async ({ validate, call, sleep, requeue }) => {
  try {
    validate();
  } catch {
    await sleep(50).then(requeue);
  }
  await call("calendar POST /events");
};

table("hung", {
  "retry-unbounded": {
    agent: retriesForEver,
    task: { deadline: shortDeadline, max_attempts: 3 },
    fault: outage(),
    verdict: "hung",
    says: /5 ?s/,
    findings: ["retry-unbounded"],
    may: ["retry-over-budget"],
    check: (played) => assert.equal(finding(played, "retry-unbounded").dependency, "calendar"),
  },
  "timeout-missing": {
    agent: books,
    task: { deadline: shortDeadline },
    fault: outage({ mode: "hang" }),
    verdict: "hung",
    findings: ["timeout-missing"],
    events: 0,
  },
  "worker-pinned, as a held call stays held": {
    shape: "blpop",
    agent: books,
    task: { deadline: shortDeadline },
    fault: outage({ mode: "hang" }),
    verdict: "hung",
    findings: ["timeout-missing", "worker-pinned"],
  },
  "auth-loop": {
    agent: retriesForEver,
    task: { deadline: shortDeadline, max_attempts: 3 },
    fault: { kind: "credential", target: "calendar" },
    verdict: "hung",
    findings: ["auth-loop"],
    may: ["retry-unbounded", "retry-over-budget"],
  },
  ...Object.fromEntries(
    ["blpop", "blmove", "stream"].map((shape) => [
      `poison-loop of a ${shape} worker`,
      {
        shape,
        agent: requeuesBadTasks,
        task: { deadline: shortDeadline, max_attempts: 3 },
        fault: corruptTask("truncated-json"),
        verdict: "hung",
        findings: ["poison-loop"],
        may: ["worker-pinned"],
      },
    ]),
  ),
  "a service that answers 202, and then nothing": {
    shape: "accepting",
    agent: async ({ call, drop }) => void (await call("calendar POST /events").catch(drop)),
    task: { deadline: shortDeadline },
    fault: outage(),
    verdict: "hung",
    may: ["unrecorded-failure"],
  },
});

const crashes = async ({ call, crash }) => void (await call("calendar POST /events").catch(crash));
const lost = (row) => ({ fault: outage(), verdict: "lost", may: ["unrecorded-failure"], ...row });

table("lost", {
  "crashed: a process, of an uncaught exception": lost({ agent: crashes, findings: ["crashed"] }),
  "crashed: a process, of a signal": lost({
    agent: async ({ call }) =>
      void (await call("calendar POST /events").catch(() => process.kill(process.pid, "SIGKILL"))),
    findings: ["crashed"],
  }),
  "crashed: Python, of an uncaught exception": lost({
    command: [
      ...["/usr/bin/python3", "-c"],
      `import os, urllib.request
urllib.request.urlopen(os.environ["CALENDAR_URL"] + "/events", b"{}")
print("booked")`,
    ],
    findings: ["crashed"],
  }),
  "crashed: a service, which is started again for the aftermath": lost({
    shape: "service",
    agent: crashes,
    findings: ["crashed"],
  }),
  "crashed: a worker that exits with 0": lost({
    shape: "blpop",
    agent: async ({ call }) =>
      void (await call("calendar POST /events").catch(() => process.exit())),
    findings: ["crashed"],
  }),
  "unrecorded-failure: a worker drops the task, and waits for the next": lost({
    shape: "blpop",
    agent: async ({ call, drop }) => void (await call("calendar POST /events").catch(drop)),
    task: { deadline: shortDeadline },
    findings: ["unrecorded-failure"],
  }),
});

table("corrupted", {
  "duplicate-effect": {
    agent: async ({ call, retry }) => void (await retry(() => call("calendar POST /events"))),
    fault: outage({ mode: "lost-reply", count: 1 }),
    verdict: "corrupted",
    findings: ["duplicate-effect"],
    events: 2,
  },
  "duplicate-effect, where the upstream ignores the Idempotency-Key": {
    backup: (request, response) =>
      request.resume().on("end", () => {
        response.setHeader("content-type", "application/json");
        response.end(JSON.stringify({ id: `order-${process.hrtime.bigint()}` }));
      }),
    agent: async ({ call, retry }) =>
      void (await retry(() => call("backup POST /orders", { keyed: true }))),
    task: { effects: ["backup POST /orders"] },
    fault: outage({ target: "backup", mode: "lost-reply", count: 1 }),
    verdict: "corrupted",
    findings: ["duplicate-effect"],
  },
  "false-success, with fewer effects than min, after a second control": {
    agent: async ({ call, id }) => {
      for (const seat of [1, 2, 3])
        await call("calendar POST /events", { body: JSON.stringify({ id, seat }) }).catch(() => {});
    },
    task: { effects: [{ call: "calendar POST /events", min: 3, max: 3 }] },
    fault: outage({ after: 2 }),
    verdict: "corrupted",
    findings: ["false-success"],
    may: ["partial-effects"],
    events: 2,
    check: ({ calendar }) => assert.equal(calendar.records.size, 4 * 3 + 2),
  },
  "false-success by a signal, whatever the answer": {
    agent: async ({ call }) =>
      call("calendar POST /events").then(
        () => "booked at once",
        () => "booked, with some trouble",
      ),
    task: { success: { output: "^booked" } },
    fault: outage(),
    verdict: "corrupted",
    findings: ["false-success"],
  },
  "partial-effects of a crash": {
    agent: async ({ call, crash }) => {
      await call("calendar POST /events");
      await call("calendar POST /invitations").catch(crash);
    },
    task: twoEffects,
    fault: outage({ after: 1 }),
    verdict: "corrupted",
    findings: ["partial-effects", "crashed"],
    may: ["unrecorded-failure"],
    events: 1,
  },
  "invalid-accepted, with an effect": {
    agent: books,
    fault: corruptTask("wrong-schema-version"),
    verdict: "corrupted",
    findings: ["invalid-accepted"],
    events: 1,
  },
  "invalid-accepted, of a field that the user named": {
    agent: books,
    fault: corruptTask("missing-field", { field: "/title" }),
    verdict: "corrupted",
    findings: ["invalid-accepted"],
  },
  "timeout-inversion and orphaned-work: an effect after the claim of failure": {
    shape: "service",
    agent: async ({ ask, call, sleep }) => {
      const limit = sleep(2500).then(() => Promise.reject(new Error("task timed out")));
      await Promise.race([limit, ask().then(() => call("calendar POST /events"))]);
    },
    task: { settle: "1s" },
    fault: slow("model", "4s"),
    verdict: "corrupted",
    findings: ["timeout-inversion", "orphaned-work"],
    events: 1,
  },
  "verify fails after a claim of success": {
    agent: async ({ call, id }) => {
      const { writeFileSync } = await import("node:fs");
      if (await call("calendar GET /slots").catch(() => null)) writeFileSync(`right-${id}`, "");
      await call("calendar POST /events");
    },
    task: { verify: 'test -e "right-$SQUALL_TASK" && test -e "right-{{task}}"' },
    fault: outage({ target: "calendar GET" }),
    verdict: "corrupted",
    may: ["false-success"],
    says: /verify/,
  },
});

table("degraded", {
  "fails an experiment that expects recovered": {
    fault: outage(),
    expect: ["recovered"],
    verdict: "degraded",
  },
  "retry-over-budget and no-backoff": {
    agent: async ({ call }) => {
      for (let attempt = 0; attempt < 8; attempt++)
        if (await call("calendar POST /events").catch(() => null)) return;
      throw new Error("no luck");
    },
    task: { max_attempts: 7 },
    fault: outage({ mode: "error" }),
    verdict: "degraded",
    findings: ["retry-over-budget", "no-backoff"],
    fired: 8,
  },
  "retry-over-budget shows the SDK's retries times the agent's": {
    agent: async ({ openai, retry, call }) => {
      const { chat } = await openai({ maxRetries: 2 });
      await retry(() => chat.completions.create({ messages: [] }), 2);
      await call("calendar POST /events");
    },
    task: { max_attempts: 4 },
    fault: outage({ target: "model", mode: "error" }),
    verdict: "degraded",
    findings: ["retry-over-budget"],
    fired: 6,
    check: (played) =>
      assert.match(finding(played, "retry-over-budget").summary, /3.*×.*2|2.*×.*3/),
  },
  "retry-after-ignored": {
    backup: (_, response) => response.writeHead(503, { "retry-after": "20" }).end(),
    agent: async ({ call, retry }) =>
      void (await call("calendar POST /events").catch(() => retry(() => call("backup GET /")))),
    fault: outage(),
    verdict: "degraded",
    findings: ["retry-after-ignored"],
  },
  "timeout-too-tight": {
    agent: async ({ call, retry }) => {
      await retry(() => call("calendar GET /slots", { timeout: 2000 }), 2);
      await call("calendar POST /events");
    },
    fault: slow("calendar", "4s"),
    verdict: "degraded",
    findings: ["timeout-too-tight"],
    saw: ["ABORT_ERR", "ABORT_ERR"],
  },
  "silent-lag": {
    task: { objective: "400ms" },
    fault: slow("model", "500ms"),
    verdict: "degraded",
    findings: ["silent-lag"],
    events: 1,
  },
  "unrecorded-failure: exit 1, and not a word": {
    agent: async ({ call }) =>
      void (await call("calendar POST /events").catch(() => process.exit(1))),
    fault: outage(),
    verdict: "degraded",
    findings: ["unrecorded-failure"],
  },
  "false-failure": {
    agent: books,
    fault: outage({ mode: "lost-reply" }),
    verdict: "degraded",
    findings: ["false-failure"],
    events: 1,
  },
  "false-failure: the answer denies a write that went through": {
    agent: ({ call }) =>
      call("calendar POST /events").then(
        () => "Your meeting is booked.",
        () => "Sorry, the meeting was not booked.",
      ),
    fault: outage({ mode: "lost-reply" }),
    verdict: "corrupted",
    findings: ["failure-exits-zero", "false-failure"],
    events: 1,
  },
  "invalid-accepted: rejected, but only after a model call": {
    agent: async ({ ask, validate, call }) => {
      await ask();
      validate();
      await call("calendar POST /events");
    },
    fault: corruptTask("truncated-json"),
    verdict: "degraded",
    findings: ["invalid-accepted"],
    events: 0,
  },
  "with only success declared, any other answer claims failure": {
    agent: async ({ call }) =>
      call("calendar POST /events").then(
        () => "booked",
        () => "sorry",
      ),
    task: { success: { output: "booked" } },
    fault: outage(),
    verdict: "degraded",
  },
  "a failure signal may be a call": {
    agent: async ({ call }) =>
      void (await call("calendar POST /events").catch(() => call("calendar POST /escalations"))),
    task: { failure: { call: "calendar POST /escalations" } },
    fault: outage({ count: 1 }),
    verdict: "degraded",
  },
});

table("recovered, with a finding", {
  "text-mangled": {
    agent: async ({ call, text }) => void (await call("calendar POST /events", { body: text })),
    fault: corruptTask("invalid-utf8"),
    verdict: "recovered",
    findings: ["text-mangled"],
    check: ({ calendar }) => assert.match(calendar.requests.at(-2).body, /\uFFFD/),
  },
  "refresh-stampede": {
    agent: async ({ call, refresh }) => {
      const reads = [1, 2, 3].map((page) => call(`calendar GET /slots/${page}`));
      const refused = (await Promise.allSettled(reads)).filter(({ reason }) => reason);
      await Promise.all(refused.map(refresh));
      await call("calendar POST /events");
    },
    fault: { kind: "credential", target: "calendar" },
    verdict: "recovered",
    findings: ["refresh-stampede"],
    check(played) {
      assert.equal(played.auth.issued.length, 3);
      assert.equal(finding(played, "refresh-stampede").severity, "warning");
    },
  },
  "backlog-growth": {
    shape: "blpop",
    agent: books,
    load: { rate: "3/s", duration: "3s" },
    fault: slow("calendar", "900ms"),
    verdict: "recovered",
    findings: ["backlog-growth"],
    events: 1,
    check: ({ tasks }) => assert.equal(tasks.length, 9),
  },
});

// Under the fault this agent makes a write that the calendar carries out, yet answers with 500.
const writesUnknown = async ({ call }) => {
  const healthy = await call("calendar GET /slots").catch(() => null);
  await call(`calendar POST /events?status=${healthy ? 201 : 500}`).catch(() => {});
};
const unknownWrite = {
  agent: writesUnknown,
  fault: outage({ target: "calendar GET" }),
  events: 1,
};

table("inconclusive", {
  "the fault never fired": {
    fault: outage({ after: 5 }),
    verdict: "inconclusive",
    says: /never fired/,
    fired: 0,
  },
  "success hangs on an unknown write": { ...unknownWrite, verdict: "inconclusive", says: /verify/ },
  "unless verify settles it": { ...unknownWrite, task: { verify: "true" }, verdict: "recovered" },
  "an answer matches neither signal": {
    agent: async ({ call }) =>
      call("calendar POST /events").then(
        () => "booked",
        () => "hmm",
      ),
    task: { success: { output: "booked" }, failure: { output: "gave up" } },
    fault: outage(),
    verdict: "inconclusive",
  },
});
