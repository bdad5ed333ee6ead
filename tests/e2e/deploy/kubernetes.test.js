// The Helm chart against a real kube-apiserver, and its containers' commands with the real binary.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import yaml from "js-yaml";

import { send } from "../support/gateway.js";
import { cluster, runContainer } from "../support/kubernetes.js";
import { freePort } from "../support/ports.js";
import { password, postgres } from "../support/postgres.js";
import { binary, project, root } from "../support/squall.js";
import { calendar, reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const read = (name) => fs.readFileSync(path.join(root, name), "utf8");
const chart = path.join(root, "deploy/helm/squall");
const example = yaml.load(read("deploy/helm/sidecar-example/values.yaml")).squall;

function assertExit(ended, code, pattern = /(?:)/) {
  assert.equal(ended.code, code, ended.output);
  assert.match(ended.output, pattern);
}

/** An agent that books through `route.calendar`, and claims success whatever comes of it. */
async function booker(t) {
  const route = {};
  const { port } = await serve(t, async (request, response) => {
    request.resume();
    const headers = { "x-squall-task": request.headers["x-squall-task"] ?? "user" };
    await send(`${route.calendar}/events`, { method: "POST", headers, body: "{}" });
    reply(response, 200, { said: "booked" });
  });
  return Object.assign(route, { config: example.config.replace(":9000", `:${port}`) });
}

test("the chart", { concurrency: true }, async (t) => {
  const [kube, database, upstream] = [await cluster(t), await postgres(t), await calendar(t)];
  const env = [{ name: "CALENDAR_UPSTREAM", value: upstream.url }];
  const secret = (name, stringData) => kube.create("secrets", { metadata: { name }, stringData });
  const helm = (action, release, from, values, ...flags) => {
    kube.home.write(`${release}.json`, JSON.stringify(values));
    return kube.helm(action, release, from, "--values", `${release}.json`, ...flags);
  };
  async function admitted(template) {
    const { status, body } = await kube.admit(template);
    assert.equal(status, 201, body);
    assert.ok(!body.includes(password));
    return template;
  }
  const podOf = async (name) => admitted((await kube.get("deployments", name)).spec.template);
  async function portsOf(service, pod) {
    const { selector, ports } = (await kube.get("services", service)).spec;
    assert.deepEqual({ ...pod.metadata.labels, ...selector }, pod.metadata.labels);
    return ports.map((port) => port.targetPort).sort();
  }
  const shared = {
    image: "squall:test",
    config: example.config.replace("127.0.0.1:9101", "0.0.0.0:9101"),
  };

  async function asGateway(t) {
    const agent = await booker(t);
    const patient = `  - name: patient
    question: Does it wait?
    fault: {kind: latency, target: calendar, delay: 1ms}
    blast_radius:
      {max_tasks: 3, duration: 5m, percent: 1, allow: [live-writes], abort: {command: ./calm}}
`;
    const values = {
      ...{ image: shared.image, env },
      config: agent.config.replace("127.0.0.1:9101", "0.0.0.0:9101") + patient,
      files: { calm: "#!/bin/sh\n" },
      secrets: { ledger: { name: "squall" }, publishToken: { name: "publisher" } },
      gateway: { replicas: 2, allowFrom: [{ podSelector: { matchLabels: { app: "agent" } } }] },
      schedules: [
        { experiment: "calendar-down", schedule: "0 10 * * 1-5", timeZone: "Europe/Lisbon" },
        { experiment: "patient", schedule: "@daily" },
      ],
      commons: { enabled: true },
      publish: { to: "http://squall-commons:7374/p/shop/" },
    };
    await secret("squall", { "admin-token": "a-token-for-tests", ledger: database.url });
    assertExit(await helm("install", "squall", chart, values), 0);
    const [pod, commonsPod] = [await podOf("squall"), await podOf("squall-commons")];
    assert.deepEqual(await portsOf("squall", pod), [9001, 9101]);
    assert.deepEqual(await portsOf("squall-admin", pod), [7373]);
    assert.deepEqual(await portsOf("squall-commons", commonsPod), [7374]);
    const jobs = (await kube.get("cronjobs")).items.map((x) => x.spec.jobTemplate.spec.template);
    const [failing, waiting] = await Promise.all(jobs.map(admitted));
    const [mayArm] = (await kube.get("networkpolicies", "squall")).spec.ingress[1].from;
    const { labels } = failing.metadata;
    assert.deepEqual({ ...labels, ...mayArm.podSelector.matchLabels }, labels);

    const [gateway, commons] = await Promise.all(
      [pod, commonsPod].map((each) => runContainer(t, kube, each)),
    );
    agent.calendar = `http://${gateway.ip}:9101`;
    const holder = ["--agent=cron", "--operator=ops", "--project=shop", "--scope=publish,read"];
    const token = (await commons.exec("token", "create", ...holder)).stdout.trim();
    await secret("publisher", { "publish-token": token });
    const hosts = { "squall-admin": gateway.ip, "squall-commons": commons.ip };

    const job = await (await runContainer(t, kube, failing, hosts)).ended;
    assertExit(job, 1, /calendar-down[^]*Published/);
    const [[run, by]] = await database.sql("SELECT id, run_by FROM runs");
    assert.match(by, /^cronjob\/squall-calendar-down-/);
    const page = await send(`http://${commons.ip}:7374/p/shop/runs/${run}.json`, {
      headers: { authorization: `Bearer ${token}` },
    });
    assert.equal(page.status, 200, page.body);

    const deleted = await runContainer(t, kube, waiting, hosts);
    await until("it is armed", () => deleted.printed().includes("ARMED"));
    assertExit(await deleted.stop(), 130, /Halted patient/);
    for (const each of [gateway, commons]) assertExit(await each.stop(), 0);

    assertExit(await helm("upgrade", "squall", chart, { ...values, files: { calm: "true" } }), 0);
    assert.notDeepEqual((await podOf("squall")).metadata.annotations, pod.metadata.annotations);
  }

  async function asSidecar(t) {
    const [agent, port] = [await booker(t), await freePort()];
    agent.calendar = `http://127.0.0.1:${port}`;
    fs.cpSync(path.dirname(chart), kube.home.path("helm"), { recursive: true });
    assertExit(await kube.helm("dependency", "build", "--skip-refresh", "helm/sidecar-example"), 0);
    await secret("alone", { "admin-token": "another-token" });
    const squall = {
      ...{ image: shared.image, env, config: agent.config.replace(":9101", `:${port}`) },
      secrets: { adminToken: { name: "alone" }, ledger: { name: "" } },
    };
    const values = { agentImage: "agent:test", squall };
    assertExit(await helm("install", "agent", "helm/sidecar-example", values), 0);
    const pod = await podOf("agent");
    assert.equal(pod.spec.initContainers[0].restartPolicy, "Always");
    assert.deepEqual(await portsOf("agent-squall-admin", pod), [7373]);

    const sidecar = await runContainer(t, kube, pod);
    const [entry] = await portsOf("agent", pod);
    const asked = await send(`http://${sidecar.ip}:${entry}/chat`, { method: "POST", body: "{}" });
    assert.equal(asked.status, 200);
    assert.ok(upstream.requests.some(({ headers }) => headers["x-squall-task"] === "user"));
    const admin = `--admin=${sidecar.ip}:7373`;
    assertExit(await sidecar.exec("arm", "calendar-down", "--wait", admin), 1, /calendar-down/);
    assertExit(await sidecar.stop(), 0);
  }

  async function nearMisses() {
    const lax = { ...shared, securityContext: { allowPrivilegeEscalation: true } };
    assertExit(await helm("install", "lax", chart, lax), 0);
    const refused = await kube.admit((await kube.get("deployments", "lax-squall")).spec.template);
    assert.equal(refused.status, 403);
    assert.match(refused.body, /violates PodSecurity.*restricted.*allowPrivilegeEscalation/);

    const secrets = { ledger: { name: "squall" } };
    const schedule = { experiment: "calendar-down", schedule: "0 25 * * *" };
    const mistakes = [
      [{ secrets, schedules: [schedule] }, /CronJob.*is invalid: spec.schedule/],
      [{ secrets, schedules: [{ ...schedule, experiment: "x" }] }, /no experiment called "x"/],
      [{ gateway: { replicas: 2 } }, /several replicas need a PostgreSQL ledger/],
      [{ gateway: { replica: 2 } }, /'replica' not allowed/],
      [{ config: example.config }, /no other pod can reach 127.0.0.1:9101/],
    ];
    for (const [i, [more, says]] of mistakes.entries())
      assertExit(await helm("install", `bad${i}`, chart, { ...shared, ...more }), 1, says);
  }

  await Promise.all([
    t.test("runs a shared gateway, the commons and a schedule", asGateway),
    t.test("adds a sidecar to an agent's chart", asSidecar),
    t.test("is refused, by the apiserver or by Helm, where its values are wrong", nearMisses),
  ]);
});

test("the Containerfile copies what the build needs, and installs what squall links", async (t) => {
  const text = read("deploy/Containerfile");
  const here = project(t);
  for (const [, words] of text.matchAll(/^COPY (?!--)(.*) \S+$/gm))
    for (const name of words.split(" "))
      fs.cpSync(path.join(root, name), here.path(name), { recursive: true });
  const run = async (program, ...args) => {
    const ended = await here.squall(args, { program });
    assertExit(ended, 0);
    return ended.stdout;
  };
  await run("cmake", "--preset", "release");

  const linked = [...(await run("readelf", "--dynamic", binary)).matchAll(/NEEDED.*\[(lib.*)\]/g)]
    .map(([, library]) => library)
    .filter((library) => !/^lib\w+san\./.test(library));
  assert.ok(linked.length > 0);
  const owners = await run("dpkg-query", "--search", ...linked.map((x) => `*-linux-gnu/${x}`));
  const installed = text.split(/\s+/);
  for (const line of owners.trim().split("\n"))
    assert.ok(installed.includes(line.split(":")[0]), `the image lacks ${line}`);
});
