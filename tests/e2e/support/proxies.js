// Real proxies, running what `squall route` prints.
import assert from "node:assert/strict";
import path from "node:path";

import { accepts } from "./ports.js";
import { project, root } from "./squall.js";
import { until } from "./wait.js";

export const envoy = path.join(root, "build/proxies/envoy");

// Each is one process, so that ending it leaves no worker behind.
const commands = {
  envoy: [envoy, "-c", "proxy.yaml", "--concurrency", "1", "--disable-hot-restart", "-l", "warn"],
  nginx: ["/usr/sbin/nginx", "-p", ".", "-c", "proxy.yaml", "-e", "stderr", "-g", "daemon off; master_process off;"],
  haproxy: ["/usr/sbin/haproxy", "-db", "-f", "proxy.yaml"],
};
export const proxyNames = Object.keys(commands);

/** What `squall route NAME` prints for a `site` of gateway.js. */
export async function printed(site, name, env) {
  const { code, stdout, output } = await site.folder.squall(["route", name, "--admin", site.admin], { env });
  assert.equal(code, 0, output);
  return stdout;
}

/** Runs that proxy until test `t` ends, and waits until it listens at `address`. */
export async function startProxy(t, name, configuration, address) {
  const [program, ...args] = commands[name];
  const folder = project(t, undefined, { "proxy.yaml": configuration });
  const { child, ended } = folder.start(args, { program, timeout: 600_000 });
  let failure;
  ended.then(({ output }) => (failure = `${name} ended:\n${output}`), (error) => (failure = error));
  await until(`${name} listens`, () => (assert.ok(!failure, failure), accepts(address.split(":")[1])), 90_000);
  return child;
}
