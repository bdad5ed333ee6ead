// How soon each proxy of `squall route` serves the slice directly after the gateway is killed or
// frozen, and what bystanders notice meanwhile.
import http from "node:http";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { folder, freePort, loadCores, proxyCore, run, start, write } from "./rig.js";

const envoy = path.resolve(import.meta.dirname, "../build/proxies/envoy");
const commands = {
  envoy: (file) => [envoy, "-c", file, "--concurrency", "1", "--disable-hot-restart", "-l", "error"],
  nginx: (file) => ["/usr/sbin/nginx", "-p", folder, "-c", file, "-e", "stderr", "-g", "daemon off; master_process off;"],
  haproxy: (file) => ["/usr/sbin/haproxy", "-db", "-f", file],
};
export const frontProxies = Object.keys(commands);

const [pause, watched, longest] = [5, 2500, 2000];
const agent = new http.Agent({ keepAlive: true });

/** {sent, took, ok}, in milliseconds. A request that is not answered in two seconds has failed. */
function ask(port, key) {
  const sent = performance.now();
  const options = { host: "127.0.0.1", port, agent, headers: { "x-squall-task": key }, signal: AbortSignal.timeout(longest) };
  return new Promise((resolve) => {
    const end = (ok) => resolve({ sent, took: performance.now() - sent, ok });
    http.get(options, (response) => response.resume().on("close", () => end(response.complete && response.statusCode === 200)))
      .on("error", () => end(false));
  });
}

/** A bystander's request every 5 ms and one of the slice every 20, whether or not they are answered. */
async function traffic(port) {
  const [bystanders, slice] = [[], []];
  for (const end = performance.now() + watched; performance.now() < end; await sleep(pause)) {
    const key = Math.round(performance.now() * 1000);
    if (bystanders.push(ask(port, `${key}-42`)) % 4 === 1) slice.push(ask(port, `${key}-99`));
  }
  return { bystanders: await Promise.all(bystanders), slice: await Promise.all(slice) };
}

const p99 = (requests) => requests.map(({ took }) => took).sort((a, b) => a - b)[Math.floor(requests.length * 0.99)];

/** One signal to one gateway. `direct` is the time until the slice is answered, and fails no more. */
export async function failover({ binary, upstream, name, signal, armed }) {
  const [front, listen, admin] = [await freePort(), await freePort(), `127.0.0.1:${await freePort()}`];
  const api = { protocol: "http", upstream: `http://127.0.0.1:${upstream}`, listen, front };
  const experiments = [{
    ...{ name: "bench", question: "Does it fail open?", task: { success: { call: "api" }, settle: "10ms" } },
    fault: { kind: "latency", target: "api GET", delay: "1ms" },
    blast_radius: { max_tasks: 10_000, max_concurrent: 100, duration: "5m", percent: 50 },
  }];
  write("squall.yaml", JSON.stringify({ dependencies: { api }, gateway: { slice: 5 }, experiments }));
  const gateway = await start(proxyCore, [binary, "serve", "--admin", admin], listen);
  const file = write("front.yaml", await run(loadCores, [binary, "route", name, "--admin", admin]));
  const proxy = await start(proxyCore, commands[name](file), front);
  if (armed) await run(loadCores, [binary, "arm", "bench", "--admin", admin]);

  const before = await traffic(front);
  const signalled = performance.now();
  gateway.child.kill(signal);
  const after = await traffic(front);
  await Promise.all([proxy.stop(), gateway.child.signalCode ?? gateway.stop()]);

  const served = after.slice.slice(after.slice.findLastIndex(({ ok }) => !ok) + 1);
  return {
    direct: Math.min(...served.map(({ sent, took }) => sent + took)) - signalled,
    failed: [...before.bystanders, ...after.bystanders].filter(({ ok }) => !ok).length,
    p99: [p99(before.bystanders), p99(after.bystanders)],
  };
}
