// A real kube-apiserver and etcd on loopback, and a stand-in for the kubelet that it lacks.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { generateKeyPairSync, randomBytes, randomInt } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { send } from "./gateway.js";
import { freePort } from "./ports.js";
import { binary, project } from "./squall.js";
import { until } from "./wait.js";

const namespace = "agents";
const groups = {
  deployments: "apis/apps/v1",
  cronjobs: "apis/batch/v1",
  networkpolicies: "apis/networking.k8s.io/v1",
};

/** A cluster with one namespace, which enforces the Pod Security standard `restricted`. */
export async function cluster(t) {
  const token = randomBytes(16).toString("hex");
  const [client, peer, port] = [await freePort(), await freePort(), await freePort()];
  const [etcd, peers] = [client, peer].map((number) => `http://127.0.0.1:${number}`);
  const server = `https://127.0.0.1:${port}`;
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const servers = [];
  t.after(() => servers.forEach((child) => child.kill("SIGKILL")));
  const home = project(t, undefined, {
    "tokens.csv": `${token},tester,1,system:masters\n`,
    "signing.pem": privateKey.export({ type: "sec1", format: "pem" }),
    kubeconfig: JSON.stringify({
      ...{ apiVersion: "v1", kind: "Config", "current-context": "it" },
      clusters: [{ name: "it", cluster: { server, "certificate-authority": "apiserver.crt" } }],
      users: [{ name: "it", user: { token } }],
      contexts: [{ name: "it", context: { cluster: "it", user: "it", namespace } }],
    }),
  });
  let failure;
  const launch = (program, flags) => {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const options = { cwd: home.folder, stdio: ["ignore", "ignore", "pipe"] };
    const child = spawn("setpriv", ["--pdeathsig=KILL", program, ...args], options);
    let log = "";
    child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-3000)));
    child.once("close", () => (failure = `${program} ended:\n${log}`));
    servers.push(child);
  };
  launch("etcd", {
    ...{ "listen-client-urls": etcd, "advertise-client-urls": etcd, "listen-peer-urls": peers },
    ...{ "initial-advertise-peer-urls": peers, "initial-cluster": `default=${peers}` },
    "unsafe-no-fsync": true,
  });
  launch("kube-apiserver", {
    ...{ "etcd-servers": etcd, "secure-port": port, "cert-dir": home.folder },
    ...{ "bind-address": "127.0.0.1", "advertise-address": "127.0.0.1" },
    ...{ "endpoint-reconciler-type": "none", "service-cluster-ip-range": "10.96.0.0/24" },
    ...{ "token-auth-file": "tokens.csv", "service-account-issuer": server },
    "service-account-key-file": "signing.pem",
    "service-account-signing-key-file": "signing.pem",
  });

  const request = (route, body) =>
    send(`${server}/${route}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      ca: home.read("apiserver.crt"),
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    });
  async function expect(status, route, body) {
    const got = await request(route, body);
    assert.equal(got.status, status, got.body);
    return JSON.parse(got.body);
  }
  const route = (kind) => `${groups[kind] ?? "api/v1"}/namespaces/${namespace}/${kind}`;

  const isReady = async () => {
    assert.ok(!failure, failure);
    return home.has("apiserver.key") && (await request("readyz").catch(() => ({}))).status === 200;
  };
  await until("kube-apiserver is ready", isReady, 120_000);
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await expect(201, "api/v1/namespaces", { metadata: { name: namespace, labels } });
  // No controller runs to make it.
  await expect(201, route("serviceaccounts"), { metadata: { name: "default" } });

  return {
    home,
    get: (kind, name = "") => expect(200, `${route(kind)}/${name}`),
    create: (kind, object) => expect(201, route(kind), object),
    /** What the apiserver says to a pod made from this template. */
    admit: ({ metadata, spec }) =>
      request(`${route("pods")}?dryRun=All`, { metadata: { ...metadata, name: "it" }, spec }),
    helm: (...args) =>
      home.squall(args, {
        program: "helm",
        env: { HOME: home.folder, KUBECONFIG: home.path("kubeconfig") },
      }),
  };
}

/**
 * Runs a container of a pod's template with the real binary: its command, variables, secrets and
 * mounted files are as the apiserver holds them. The pod gets a loopback address of its own, for
 * 0.0.0.0, and a temporary folder for its working one. `hosts` gives Services' addresses by name.
 */
export async function runContainer(t, kube, { spec }, hosts = {}) {
  const container = (spec.initContainers ?? spec.containers)[0];
  const ip = `127.${randomInt(1, 255)}.${randomInt(1, 255)}.${randomInt(1, 255)}`;
  const located = (text) =>
    Object.entries({ "0.0.0.0": ip, ...hosts }).reduce(
      (result, [name, address]) => result.replaceAll(`${name}:`, `${address}:`),
      text,
    );
  const folder = project(t);
  for (const { name, mountPath, subPath } of container.volumeMounts ?? []) {
    const { configMap } = spec.volumes.find((volume) => volume.name === name);
    if (!configMap) continue;
    const file = path.relative(container.workingDir, mountPath);
    const text = (await kube.get("configmaps", configMap.name)).data[subPath];
    // Through a variable, so that every pod's experiments keep one fingerprint.
    folder.write(file, text.replaceAll("0.0.0.0:", "${POD_IP}:"));
    fs.chmodSync(folder.path(file), configMap.defaultMode);
  }
  const PATH = `${path.dirname(binary)}:${process.env.PATH}`;
  const env = { HOME: folder.folder, PATH, POD_IP: ip };
  for (const { name, value, valueFrom } of container.env) {
    const from = valueFrom?.secretKeyRef;
    env[name] = from ? atob((await kube.get("secrets", from.name)).data[from.key]) : value;
  }
  const [program, ...args] = [...(container.command ?? [binary]), ...container.args].map(located);
  const running = folder.start(args, { program, env });
  let [printed, ended] = [""];
  running.child.stdout.on("data", (chunk) => (printed += chunk));
  running.ended.then(
    ({ output }) => (ended = output),
    (error) => (ended = error.message),
  );

  for (const kind of ["startupProbe", "readinessProbe", "livenessProbe"]) {
    const probe = container[kind]?.httpGet;
    if (!probe) continue;
    await until(`the ${kind} of ${container.name} passes`, async () => {
      assert.equal(ended, undefined);
      const got = await send(`http://${ip}:${probe.port}${probe.path}`).catch(() => ({}));
      return got.status === 200;
    });
  }
  return {
    ...{ ...running, ip, printed: () => printed },
    /** As `kubectl exec POD -- squall …`. */
    exec: (...words) => folder.squall(words, { env }),
    async stop() {
      running.child.kill("SIGTERM");
      return running.ended;
    },
  };
}
