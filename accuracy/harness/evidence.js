// Gathers what the upstreams and the agent's caller know about one task. Of squall's report it
// takes only the tasks' ids.

const anyTaskId = /sq-[0-9a-f]+-\d{5}/;

/** A Celery message holds its arguments in base64. */
const readable = (text) =>
  text.replace(/"body": ?"([\w+/=]+)"/, (_, body) => Buffer.from(body, "base64").toString());

function arrival(agent, { journal, broker }, id) {
  if (!agent.task.queue) {
    const kind = agent.task.http ? "asked" : "start";
    return journal.find((entry) => entry.kind === kind && entry.task === id)?.at;
  }
  const sent = [...broker, ...journal].filter(({ text = "" }) => agent.truth.sent.test(text));
  // A corrupted message may have lost its id.
  const message =
    sent.find(({ text }) => readable(text).includes(id)) ??
    sent.find(({ text }) => !anyTaskId.test(readable(text)));
  return message?.at;
}

function claimInAnswer(agent, { said }, { at, text, ok }) {
  // An apology that was cut short is still one.
  const apologises = said.some(
    (x) => x.meaning === "apology" && text.includes(x.text.slice(0, 30)),
  );
  const failed = !ok || apologises || agent.truth.failure?.test(text);
  return { at, kind: failed ? "failure" : "success" };
}

function claimOfProcess(agent, state, entries) {
  const exit = entries.findLast(({ kind }) => kind === "exit");
  if (!exit || entries.some(({ kind, pid }) => kind === "crash" && pid === exit.pid)) return null;
  const printed = entries.filter(({ kind, pid }) => kind === "stdout" && pid === exit.pid);
  const text = printed.map((entry) => entry.text).join("");
  if (exit.code === 0 && !text.trim()) return null;
  return claimInAnswer(agent, state, { at: exit.at, text, ok: exit.code === 0 });
}

/** The last word among results, callbacks, dead letters and log lines. */
function claimInNotices({ truth }, notices) {
  const claims = notices.flatMap(({ at, text }) =>
    ["success", "failure"].filter((kind) => truth[kind].test(text)).map((kind) => ({ at, kind })),
  );
  return claims.sort((a, b) => a.at - b.at).at(-1) ?? null;
}

/** Requests to one path that never reached the upstream, for the path that had the most. */
function mostFailedAttempts(calls, served) {
  const counts = new Map();
  const count = (by, { method, path }) => {
    const key = `${method} ${path.split("?")[0].split("/").at(-1)}`;
    counts.set(key, (counts.get(key) ?? 0) + by);
  };
  for (const call of calls) count(1, call);
  for (const call of served) count(-1, call);
  return Math.max(0, ...counts.values());
}

/** Null if the task never reached the agent. The watch ends when one of `successors` arrives. */
export function gather(agent, state, id, successors, deadline) {
  const start = arrival(agent, state, id);
  if (start === undefined) return null;
  const later = successors.map((other) => arrival(agent, state, other)).filter((at) => at > start);
  const end = Math.min(start + deadline, ...later);
  const during = (list) => list.filter(({ at }) => at >= start && at < end);
  const ours = ({ text }) => text.includes(id) || !anyTaskId.test(text);

  const entries = during(state.journal);
  const of = (...kinds) => entries.filter(({ kind }) => kinds.includes(kind));
  const output = of("stdout", "stderr").filter(ours);
  const records = during(state.records).filter(({ fields }) => fields.reference.includes(id));
  const broker = during(state.broker);
  const calls = of("call");
  const served = during(state.served);
  const reply = of("reply").findLast(({ task }) => task === id);

  let claim = null;
  if (agent.task.queue || reply?.status === 202) {
    const callbacks = records.map(({ at, collection }) => ({ at, text: `POST /${collection}` }));
    claim = claimInNotices(agent, [...broker.filter(ours), ...output, ...callbacks]);
  } else if (reply) {
    claim = claimInAnswer(agent, state, { ...reply, ok: reply.status < 300 });
  } else if (!agent.task.http) {
    claim = claimOfProcess(agent, state, entries);
  }

  // The corpus's workers take one task at a time, so one that asks for more has let go of this one,
  // unless it has put it back.
  const lastBusy = Math.max(start, ...calls.map(({ at }) => at));
  const notices = [...broker, ...output];
  const sendings = notices.filter(({ text }) => agent.truth.sent?.test(text)).length;
  const movedOn = notices.some(({ at, text }) => at > lastBusy && agent.truth.waits?.test(text));
  // A killed service notes no exit. Its successor's start shows it.
  const forgotten = agent.task.http && of("start").some(({ at }) => at > lastBusy);

  const words = [...output, ...(reply ? [reply] : [])].map(({ text }) => text).join("");

  return {
    start,
    claim,
    records,
    calls,
    served,
    sendings,
    gone: of("exit", "crash").length > 0 || forgotten || (movedOn && sendings <= 1),
    crashed: of("crash").length > 0,
    words,
    recorded: Boolean(agent.task.queue || words.trim()),
    failedAttempts: mostFailedAttempts(calls, served),
    grantRevoked: during(state.revocations).length > 0,
  };
}
