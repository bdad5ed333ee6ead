// What the gateway asks of a team's monitoring, and what it gives to it.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { fleet } from "../support/fleet.js";
import { address, experiment, send, service, trial } from "../support/gateway.js";
import { accepts } from "../support/ports.js";
import { project } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

async function prometheus(t, target) {
  const listen = await address();
  const global = { scrape_interval: "100ms", scrape_timeout: "100ms" };
  const scrape_configs = [{ job_name: "shop", static_configs: [{ targets: [target] }] }];
  const folder = project(t, undefined, { "prometheus.yml": JSON.stringify({ global, scrape_configs }) });
  const { child } = folder.start(
    ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${listen}`],
    { program: "prometheus", timeout: 300_000 },
  );
  await until("Prometheus listens", () => accepts(listen.split(":")[1]), 90_000);
  const gives = (query, value) =>
    until(`${query} is ${value}`, async () => {
      const { status, body } = await send(`http://${listen}/api/v1/query?query=${encodeURIComponent(query)}`);
      return status === 200 && JSON.parse(body).data.result[0]?.value[1] === value;
    }, 90_000);
  return { url: `http://${listen}`, child, gives };
}

trial("a Prometheus query stops an experiment unless it has values within its bounds", async (t) => {
  let errors = 0.01;
  const shop = await serve(t, (_, response) => response.end(`errors{at="a"} 0\nerrors{at="b & c"} ${errors}\n`));
  const query = 'last_over_time(errors{at=~"a|b & c"}[1m]) + 0';
  const server = await prometheus(t, `127.0.0.1:${shop.port}`);
  const watched = (name, rule, radius) =>
    experiment({ name, radius: { abort: { prometheus: { url: server.url, query, above: 0.05, ...rule } }, ...radius } });
  const experiments = [
    watched("calm"),
    watched("it", {}, { percent: 50 }),
    watched("no-data", { query: "erors" }),
    watched("not-a-number", { query: "0 / 0" }),
    watched("malformed", { query: "errors{" }),
  ];
  const gateway = await service(t, { plan: { experiments } });
  await server.gives(`max(${query})`, "0.01");
  async function run(name) {
    const { code, stdout } = await gateway.squall("arm", name, "--wait", "--json", "-");
    const [{ stopped_by, tasks }] = JSON.parse(stdout).experiments;
    return { code, stopped_by, tasks: tasks.length };
  }

  assert.deepEqual(await run("calm"), { code: 0, stopped_by: "its canaries were judged", tasks: 2 });
  for (const [name, reason] of [["no-data", /gave no data/], ["not-a-number", /not a number/], ["malformed", /was refused: .*parse error/]]) {
    const { code, stopped_by, tasks } = await run(name);
    assert.match(stopped_by, reason);
    assert.deepEqual([code, tasks], [3, 0]);
  }

  await gateway.arm();
  errors = 0.2;
  assert.equal((await gateway.result()).stopped_by, "aborted: abort.prometheus gave 0.2, which is above 0.05");

  // The halt comes first, but the run has no verdict until one more query is answered.
  errors = 0;
  await server.gives(`max(${query})`, "0");
  await gateway.arm();
  server.child.kill("SIGSTOP");
  const { stopped_by, status } = await gateway.halt();
  assert.match(stopped_by, /^aborted: abort.prometheus got no answer/);
  assert.equal(status, "inconclusive");
  server.child.kill("SIGKILL");
  assert.match((await run("calm")).stopped_by, /got no answer/);
}, 240_000);

trial("verdicts become metrics, and each treated task a span in its own trace", async (t) => {
  const spans = [];
  const collector = await serve(t, async (request, response) => {
    assert.deepEqual([request.url, request.headers["content-type"]], ["/v1/traces", "application/json"]);
    const [{ resource, scopeSpans }] = (await json(request)).resourceSpans;
    assert.deepEqual(resource.attributes[0], { key: "service.name", value: { stringValue: "squall" } });
    spans.push(...scopeSpans[0].spans);
    reply(response, 200, {});
  });
  const parents = [];
  const agent = await serve(t, async (request, response) => {
    const { traceparent, "x-squall-task": id } = request.headers;
    parents.push(traceparent);
    const { status } = await gateway.call({ "x-squall-task": id });
    reply(response, status, { said: status === 200 ? "booked" : "gave up" });
  });
  const entry = await address();
  const gateway = await service(t, {
    task: { http: { url: agent.url, listen: entry } },
    plan: {
      gateway: { collector: `${collector.url}/v1/traces` },
      experiments: [experiment({ name: "canaries" }), experiment({ radius: { percent: 100, max_tasks: 2 }, expect: "recovered" })],
    },
  });
  const metrics = async () => (await send(`http://${gateway.admin}/metrics`)).body;
  const treated = 'squall_task_verdicts_total{experiment="it",group="treatment",verdict="degraded"}';
  assert.ok((await metrics()).includes(`${treated} 0\n`));
  const attributes = (span) => Object.fromEntries(span.attributes.map(({ key, value }) => [key, value.stringValue]));

  assert.equal((await gateway.squall("arm", "canaries", "--wait")).code, 0);
  const canary = await until("the canary's span arrives", () => spans.shift());
  assert.deepEqual([parents[1], canary.parentSpanId, canary.status.code], [`00-${canary.traceId}-${canary.spanId}-01`, "", 0]);

  await gateway.arm();
  const [trace, parent] = ["ab".repeat(16), "cd".repeat(8)];
  const began = Date.now();
  for (const headers of [{ "x-squall-task": "first-user", traceparent: `00-${trace}-${parent}-01` }, { "x-squall-task": "second-user" }])
    await send(`http://${entry}/`, { method: "POST", headers });
  await gateway.result();
  await until("the live tasks' spans arrive", () => spans.length === 2);
  const [traced, alone] = spans[0].traceId === trace ? spans : spans.toReversed();
  assert.deepEqual([traced.traceId, traced.parentSpanId, traced.name, traced.status.code], [trace, parent, "squall it", 2]);
  assert.deepEqual([attributes(traced)["squall.verdict"], attributes(traced)["squall.run"]], ["degraded", gateway.run]);
  const [start, end] = [traced.startTimeUnixNano / 1e6, traced.endTimeUnixNano / 1e6];
  assert.ok(began - 100 <= start && start <= end && end <= Date.now(), `${began}, ${start}, ${end}`);
  assert.match(`${alone.traceId} ${alone.spanId} ${alone.parentSpanId}`, /^[0-9a-f]{32} [0-9a-f]{16} $/);
  assert.doesNotMatch(JSON.stringify(spans), /-user/);

  const page = await metrics();
  for (const line of [
    `${treated} 2`,
    'squall_task_verdicts_total{experiment="canaries",group="control",verdict="recovered"} 1',
    'squall_runs_total{experiment="canaries",status="passed"} 1',
    'squall_runs_total{experiment="it",status="open"} 1',
  ])
    assert.ok(page.includes(`${line}\n`), line);
});

trial("in a fleet, a span joins a trace that another replica saw, and a replica's stall is noticed", async (t) => {
  const spans = [];
  const collector = await serve(t, async (request, response) => {
    spans.push(...(await json(request)).resourceSpans[0].scopeSpans[0].spans);
    reply(response, 200, {});
  });
  const trace = "ab".repeat(16);
  async function agent({ id, call, replicas: [, member] }) {
    const headers = { "x-squall-task": id, traceparent: `00-${trace}-${"cd".repeat(8)}-01` };
    await send(`http://${member.at.tool}/events`, { method: "POST", headers });
    member.served.child.kill("SIGSTOP");
    await sleep(1200);
    member.served.child.kill("SIGCONT");
    return call(member);
  }
  const { replicas } = await fleet(t, {
    ...{ agent, fault: { kind: "outage", target: "tool", mode: "error", count: 1 } },
    radius: { percent: 100, max_tasks: 1, allow: "live-writes" },
    dependencies: { routed: { protocol: "http", upstream: collector.url, front: await address() } },
    gateway: { collector: collector.url, slice: 10 },
  });
  await replicas[0].arm();
  await replicas[0].ask("user-99");
  const { verdict, stopped_by } = await replicas[0].result();
  // On a slow machine, the replica's lease may run out as well.
  assert.match(stopped_by, /^aborted: .*(stood still|lease|fell silent)/);
  assert.equal(verdict, "inconclusive");
  assert.equal((await until("the span arrives", () => spans[0])).traceId, trace);
});
