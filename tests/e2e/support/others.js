// Somebody else who sends to the queue of a worker that squall runs.
import assert from "node:assert/strict";

import { stage } from "./scenario.js";
import { until } from "./wait.js";

/** Works for a while, says so, and books. A failure costs it the message. */
export const slowBooker = async ({ note, sleep, call }) => {
  note({ began: true });
  await sleep(300);
  await call("calendar POST /events");
};

export const messageFor = (id) => JSON.stringify({ version: 1, id, title: "Somebody else's" });

/** The ids of the tasks on which the agent has begun to work, in order. */
export const begun = (folder) =>
  (folder.has("notes.jsonl") ? folder.read("notes.jsonl").split("\n").slice(0, -1) : [])
    .map((line) => JSON.parse(line))
    .filter((note) => note.began)
    .map((note) => note.task);

/**
 * Runs an experiment whose calendar is down. Once the worker has begun its `during`th task (the
 * control is the first, and the treated task the third), `send` is given five messages. Each must
 * end up either booked, once and with no failed call, or among those that `waiting` returns.
 */
export async function runBesideOthers(t, { during, send, waiting, ...row }) {
  const fault = { kind: "outage", target: "calendar", mode: "error" };
  const staged = await stage(t, { agent: slowBooker, fault, ...row });
  const running = staged.project.run();
  await until("the worker is at work", () => begun(staged.project).length >= during);
  const ids = ["other-1", "other-2", "other-3", "other-4", "other-5"];
  await send(staged, ids.map(messageFor));
  const run = await running;

  const left = (await waiting(staged)).map((text) => JSON.parse(text).id);
  const booked = ids.filter((id) => staged.calendar.count("events", id) === 1);
  assert.deepEqual([...booked, ...left], ids, run.output);
  const outcomes = ids.flatMap(staged.notes).flatMap((note) => note.outcome ?? []);
  assert.deepEqual(outcomes, Array(booked.length).fill(201), run.output);
  assert.deepEqual(
    begun(staged.project).filter((id) => ids.includes(id)),
    booked,
    "no message was begun and left",
  );
  return { booked, left, experiment: run.experiments.it };
}
