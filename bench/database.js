// What a fleet asks of PostgreSQL.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { postgres } from "../tests/e2e/support/postgres.js";
import * as proxies from "./proxies.js";
import { loadCores, run } from "./rig.js";

/** Gives `work` a server of its own, which shares the load's cores. */
export async function withDatabase(work) {
  let end;
  const database = await postgres({ after: (hook) => (end = hook) });
  const [[folder]] = await database.sql("SHOW data_directory");
  const pid = parseInt(fs.readFileSync(`${folder}/postmaster.pid`, "utf8"));
  await run(loadCores, ["taskset", "-cp", loadCores, pid]);
  try {
    return await work(database);
  } finally {
    await end();
  }
}

/** Microseconds of the server's CPU: for each second idle, for each second armed, and for each task. */
export async function databaseLoad(database, size, options) {
  const replicas = [];
  for (let i = 0; i < size; i++) replicas.push(await proxies.squall({ ...options, idle: true, ledger: database.url }));
  await sleep(1000);
  const backends = await database.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()");
  const cpu = () => backends.reduce((sum, [pid]) => sum + parseInt(fs.readFileSync(`/proc/${pid}/schedstat`, "utf8")), 0) / 1000;
  const during = async (work) => {
    const [before, began] = [cpu(), performance.now()];
    await work();
    return { cpu: cpu() - before, seconds: (performance.now() - began) / 1000 };
  };
  const quiet = async () => {
    const { cpu, seconds } = await during(() => sleep(4000));
    return cpu / seconds;
  };
  const idle = await quiet();
  await replicas[0].order("arm");
  const armed = await quiet();
  const [tasks, calls] = [40, 4];
  const waits = [];
  const busy = await during(async () => {
    for (let task = 0; task < tasks; task++) {
      for (let call = 0; call < calls; call++) {
        const url = `http://127.0.0.1:${replicas[(task + call) % size].port}/${call === calls - 1 ? "done" : "work"}`;
        const began = performance.now();
        await (await fetch(url, { headers: { "x-squall-task": `task-${task}` } })).text();
        waits.push(performance.now() - began);
      }
    }
    await sleep(1000);
  });
  const halt = await during(async () => {
    await replicas.at(-1).order("halt");
    for (const { admin } of replicas)
      while (/^squall_experiment_armed.* 1$/m.test(await (await fetch(`http://${admin}/metrics`)).text())) await sleep(1);
  });
  for (const replica of replicas) await replica.stop();
  await database.sql("DELETE FROM fleet1_replicas");
  return { idle, armed, task: (busy.cpu - armed * busy.seconds) / tasks, waits, halt: halt.seconds };
}
