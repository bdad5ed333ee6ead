// A real Kafka of one node, from scripts/install-kafka.sh.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { accepts, freePort } from "./ports.js";
import { until } from "./wait.js";

const jars = fileURLToPath(new URL("../../../build/tools/kafka/*", import.meta.url));
const lean = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx256m"];

export const java = (...args) => ["java", ...lean, "-cp", jars, ...args];
export const login = { username: "agent", password: "a-password-of-the-tests" };

/**
 * Gives {port, saslPort, frontedPort, stop}. Clients of the last port are sent on to the port
 * `front`, as for a proxy that rewrites no addresses. `wrapper` is a command that starts the broker.
 */
export async function kafka({ front, wrapper = [] } = {}) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "squall-kafka-"));
  const [port, saslPort, frontedPort, controller] = await Promise.all(Array.from({ length: 4 }, freePort));
  const listeners = (fronted) => `PLAIN://127.0.0.1:${port},SASL://127.0.0.1:${saslPort},FRONTED://127.0.0.1:${fronted}`;
  const security = "org.apache.kafka.common.security";
  const settings = path.join(folder, "server.properties");
  fs.writeFileSync(
    settings,
    `process.roles=broker,controller
    node.id=1
    controller.quorum.voters=1@127.0.0.1:${controller}
    controller.listener.names=CONTROLLER
    listeners=${listeners(frontedPort)},CONTROLLER://127.0.0.1:${controller}
    advertised.listeners=${listeners(front ?? frontedPort)}
    listener.security.protocol.map=PLAIN:PLAINTEXT,SASL:SASL_PLAINTEXT,FRONTED:PLAINTEXT,CONTROLLER:PLAINTEXT
    inter.broker.listener.name=PLAIN
    sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
    listener.name.sasl.plain.sasl.jaas.config=${security}.plain.PlainLoginModule required user_${login.username}="${login.password}";
    listener.name.sasl.scram-sha-512.sasl.jaas.config=${security}.scram.ScramLoginModule required;
    log.dirs=${folder}/logs
    log.cleaner.enable=false
    num.network.threads=1
    num.io.threads=2
    offsets.topic.num.partitions=1
    offsets.topic.replication.factor=1
    group.initial.rebalance.delay.ms=0
    group.min.session.timeout.ms=1000
    broker.session.timeout.ms=600000\n`,
  );
  const scram = `SCRAM-SHA-512=[name=${login.username},password=${login.password}]`;
  const [, ...format] = java("kafka.tools.StorageTool", "format", "-t", "squallsquallsquallsqAA", "-c", settings, "--add-scram", scram);
  await promisify(execFile)("java", format);
  const [program, ...args] = [...wrapper, ...java("kafka.Kafka", settings)];
  const child = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"] });
  let errors = "";
  child.stderr.on("data", (text) => (errors += text));
  const ended = once(child, "exit");
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  const listens = () => {
    if (child.exitCode !== null) throw new Error(`Kafka did not start:\n${errors}`);
    return accepts(port);
  };
  await until("Kafka listens", listens, 240_000);
  const stop = async () => {
    kill();
    await ended;
    fs.rmSync(folder, { recursive: true, force: true });
  };
  return { port, saslPort, frontedPort, stop };
}
