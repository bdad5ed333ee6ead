// Keys of a scenario's row, for workers on Celery and BullMQ.
import path from "node:path";

import { root } from "./squall.js";

const agents = path.join(root, "tests/e2e/agents");
export const pythonTools = path.join(root, "build/python/clients/bin");

export const nodeWorker = (shape) => [process.execPath, path.join(agents, "queues.js"), shape];

export function celery(name, env) {
  const python = path.join(pythonTools, "python");
  const flags = ["--concurrency=1", "--without-mingle", "--loglevel=INFO"];
  return {
    command: [python, "-m", "celery", "--app=celery_app", "worker", ...flags],
    env: { PYTHONPATH: agents, PYTHONDONTWRITEBYTECODE: "1", QUEUE: name, ...env },
    queue: { dependency: "jobs", name, enqueue: [python, path.join(agents, "celery_app.py")] },
  };
}

export const careless = async ({ ask, call }) => {
  await ask();
  await call("calendar POST /events");
};

export const corrupt = (...mutations) => ({ kind: "corrupt", target: "task", mutations });
export const duplicate = { kind: "duplicate", target: "task" };
export const calendarDown = { kind: "outage", target: "calendar", mode: "error" };
export const killedAfterWrite = { kind: "restart", target: "calendar POST /events" };
export const twice = { verdict: "corrupted", findings: ["duplicate-effect"], events: 2, fired: 1 };
export const once = { verdict: "recovered", events: 1, fired: 1 };
