// Mixed traffic through a real gateway, while everything around it changes. docs/limits.md says
// what passes.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { certificate } from "../e2e/support/certificates.js";
import { address, site } from "../e2e/support/gateway.js";
import { descriptors, ownMemory } from "../e2e/support/processes.js";
import { project } from "../e2e/support/squall.js";
import { serve } from "../e2e/support/upstreams.js";
import { until } from "../e2e/support/wait.js";
import { clientsOf } from "./clients.js";
import { earlyAndLate, gaps, growth, harm } from "./complaints.js";
import { dice } from "./dice.js";
import { killClients } from "./dying-clients.js";
import { experiment, killUpstreams, reload, reloadAtRandom } from "./operators.js";
import { experiments, planOf } from "./plan.js";
import { kinds, runTask, work } from "./tasks.js";
import { startUpstreams } from "./upstreams.js";

const workers = 10;
const armedAtOnce = 3;
const warmUpShare = 0.3;
/** In a shorter soak memory is still warming up, and some faults may not have had their turn. */
const thoroughSeconds = 300;

/** Milliseconds after which a soak of that many seconds has hung. */
export const patienceFor = (seconds) => (seconds + 400) * 1000;

async function setUp(t, seed, timeout) {
  const { key, cert } = certificate(t, "IP:127.0.0.1");
  const files = { "key.pem": key, "cert.pem": cert };
  const upstreams = await startUpstreams(t, project(t, undefined, files), timeout);
  const at = {};
  for (const name of [...Object.keys(upstreams), "spare"]) at[name] = await address();
  const tally = { counts: {}, failures: [], runs: [], volunteers: new Set(), keyOf: new Map() };
  tally.count = (name, more = 1) => (tally.counts[name] = (tally.counts[name] ?? 0) + more);
  const world = { upstreams, at, ca: cert, tally, canaries: [] };
  const canaryDice = dice(seed, "canaries");
  const agent = await serve(t, (request, response) => {
    const task = runTask(world, canaryDice, request.resume().headers["x-task"]);
    world.canaries.push(task.then(() => response.end()));
  });
  world.agent = agent.url;
  world.gateway = await site(t, planOf(world), { files });
  world.pid = (await world.gateway.start({ timeout })).child.pid;
  return world;
}

/** Runs every actor for that long, and gives the gateway's memory at each second. */
async function storm(world, seed, seconds, queues) {
  let end = Date.now() + seconds * 1000;
  const going = () => Date.now() < end;
  const memory = [];
  const sample = async () => {
    for (; going(); await sleep(1000)) memory.push(ownMemory(world.pid));
  };
  const actors = [
    ...Array(workers).fill(work),
    ...queues.map((names) => (...given) => experiment(...given, names)),
    ...[killClients, killUpstreams, reloadAtRandom, sample],
  ];
  world.clients = clientsOf(world.at, world.ca);
  try {
    await Promise.all(actors.map((act, number) => act(world, dice(seed, number), going)));
    await Promise.all(world.canaries.splice(0));
  } finally {
    end = 0;
    await world.clients.close();
  }
  await reload(world);
  return memory;
}

/** Waits until no more descriptors of that kind are open than `most`, and gives them all. */
async function atRest(pid, kind, most) {
  const ofKind = (open) => open.filter((target) => target.startsWith(kind));
  const rested = () => [descriptors(pid)].find((open) => ofKind(open).length <= most);
  return until("the gateway is at rest", rested, 90_000).catch(() =>
    assert.fail(`descriptors grew from ${most} to these:\n${ofKind(descriptors(pid)).join("\n")}`),
  );
}

export async function soak(t, { seconds, seed, say }) {
  const world = await setUp(t, seed, patienceFor(seconds));
  const { pid, tally } = world;
  const sockets = descriptors(pid).filter((target) => target.startsWith("socket:")).length;
  const queues = Array.from({ length: armedAtOnce }, (_, queue) =>
    experiments.filter((_, index) => index % armedAtOnce === queue),
  );

  await storm(world, `${seed} warm-up`, seconds * warmUpShare, queues);
  const warm = await atRest(pid, "socket:", sockets);
  assert.deepEqual(harm(tally), []);
  const memory = await storm(world, seed, seconds * (1 - warmUpShare), queues);
  await atRest(pid, "socket:", sockets);
  const last = await atRest(pid, "", warm.length);

  const treated = tally.runs.flatMap((run) => run.treated);
  const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
  const figures = {
    "requests that came back whole": kinds.reduce((sum, kind) => sum + tally.counts[kind], 0),
    ...Object.fromEntries(Object.entries(tally.counts).sort()),
    "experiments armed": tally.runs.length,
    "tasks treated": treated.length,
    "faults fired": treated.reduce((sum, task) => sum + task.faults_fired, 0),
    "requests that failed, treated or not": tally.failures.length,
    "descriptors at rest": `${warm.length} after the warm-up, then ${last.length}`,
    memory: earlyAndLate(memory).map(megabytes).join(" after the warm-up, then "),
  };
  for (const [name, figure] of Object.entries(figures)) say(`${name}: ${figure}`);

  const thorough = seconds >= thoroughSeconds;
  if (!thorough) say(`memory is judged only in a soak of at least ${thoroughSeconds} s`);
  const events = [...kinds, "clients killed", "upstreams killed", "reloads"];
  const complaints = [
    ...harm(tally),
    ...gaps(tally, events, thorough ? experiments : []),
    ...(thorough ? growth(memory) : []),
  ];
  assert.deepEqual(complaints, []);
}
