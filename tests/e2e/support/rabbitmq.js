import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";

import amqp from "amqplib";

import { accepts, freePort } from "./ports.js";
import { until } from "./wait.js";

// Debian's /usr/sbin/rabbitmq-server insists on the system's own user and folders.
const server = "/usr/lib/rabbitmq/bin/rabbitmq-server";
const startPatience = 180_000;

/**
 * A real RabbitMQ, as an ordinary process with a folder, loopback ports and an epmd of its own.
 * It takes seconds to start, so a file starts one, and calls `stop` when it is done. Given
 * {key, cert}, it listens for TLS too. `connection` bypasses squall, and `control` runs rabbitmqctl.
 */
export async function rabbitmq(tls) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "squall-rabbitmq-"));
  const file = (name, text) => {
    fs.writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
  };
  const [port, tlsPort, epmdPort, nodePort] = await Promise.all([1, 2, 3, 4].map(freePort));
  const settings = [`listeners.tcp.1 = 127.0.0.1:${port}`, "log.console = true"];
  if (tls) {
    settings.push(
      `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
      `ssl_options.certfile = ${file("cert.pem", tls.cert)}`,
      `ssl_options.keyfile = ${file("key.pem", tls.key)}`,
    );
  }
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    LANG: "C.UTF-8",
    ERL_EPMD_ADDRESS: "127.0.0.1",
    ERL_EPMD_PORT: `${epmdPort}`,
    RABBITMQ_NODENAME: `squall${port}@localhost`,
    RABBITMQ_DIST_PORT: `${nodePort}`,
    RABBITMQ_CONF_ENV_FILE: file("env.conf", ""),
    RABBITMQ_CONFIG_FILE: file("rabbitmq.conf", `${settings.join("\n")}\n`),
    RABBITMQ_ENABLED_PLUGINS_FILE: file("plugins", "[].\n"),
    RABBITMQ_MNESIA_BASE: path.join(folder, "data"),
    RABBITMQ_LOG_BASE: path.join(folder, "log"),
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
      "+S 1:1 +sbt u +sbwt none +sbwtdcpu none +sbwtdio none " +
      "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
  };
  const groups = [];
  let output = "";
  const start = async (program, args) => {
    const child = spawn(program, args, { env, cwd: folder, detached: true });
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (x) => (output += x));
    await once(child, "spawn");
    groups.push(child);
    return child;
  };
  const stop = () => {
    for (const { pid, exitCode, signalCode } of groups.splice(0)) {
      if (exitCode === null && signalCode === null) process.kill(-pid, "SIGKILL");
    }
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once("exit", stop);

  try {
    await start("epmd", ["-port", `${epmdPort}`]);
    await until("epmd listens", () => accepts(epmdPort));
    const broker = await start(server, []);
    await until(
      "RabbitMQ has started",
      () => {
        if (broker.exitCode !== null) throw new Error(`RabbitMQ did not start:\n${output}`);
        return output.includes("Server startup complete");
      },
      startPatience,
    );
  } catch (error) {
    stop();
    throw error;
  }
  const url = `amqp://guest:guest@127.0.0.1:${port}`;
  const connection = await amqp.connect(url, { noDelay: true });
  connection.on("error", () => {});
  const control = (...args) =>
    promisify(execFile)(path.join(path.dirname(server), "rabbitmqctl"), args, { env, cwd: folder });
  return { control, port, url, tlsUrl: `amqps://guest:guest@localhost:${tlsPort}`, connection, stop };
}
