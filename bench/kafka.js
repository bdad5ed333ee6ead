// Kafka's own load tools, through a proxy to a real broker. HAProxy rewrites no addresses, so both
// proxies take turns on the one port that the broker advertises.
import { java, kafka } from "../tests/e2e/support/kafka.js";
import { freePort, loadCores, run } from "./rig.js";

const records = Number(process.env.RECORDS ?? 200_000);

const tool = (name, ...args) => run(loadCores, java(`org.apache.kafka.tools.${name}`, ...args));

async function produce(port, topic, count, ...settings) {
  const load = ["--topic", topic, "--num-records", count, "--record-size", 1000, "--throughput", -1];
  const text = await tool("ProducerPerformance", ...load, "--producer-props", `bootstrap.servers=127.0.0.1:${port}`, "buffer.memory=4194304", ...settings);
  return Number([...text.matchAll(/(\d+) records sent/g)].at(-1)[1]);
}

// Each run is a new group, which starts at the first record.
async function consume(port, topic) {
  const text = await tool("ConsumerPerformance", "--bootstrap-server", `127.0.0.1:${port}`, "--topic", topic, "--messages", records, "--timeout", 60_000);
  return Number(text.trim().split("\n").at(-1).split(",")[4]);
}

/** `work` gets the proxies' `options`, and `loads`, each of which gives its number of records. */
export async function withBroker(work) {
  const listen = await freePort();
  const broker = await kafka({ front: listen, wrapper: ["taskset", "-c", loadCores] });
  try {
    await produce(broker.port, "read", records);
    const loads = {
      "produced in batches": ({ port }) => produce(port, "written", records),
      "produced one at a time": ({ port }) => produce(port, "written", Math.ceil(records / 10), "batch.size=0", "linger.ms=0"),
      consumed: ({ port }) => consume(port, "read"),
    };
    await work({ options: { upstream: broker.frontedPort, protocol: "kafka", listen }, loads });
  } finally {
    await broker.stop();
  }
}
