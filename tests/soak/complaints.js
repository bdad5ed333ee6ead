// Whether a soak passed, as a function of what it saw.
import { maxTasks } from "./plan.js";

// The allocator keeps or returns about this much, as the traffic of the moment has it.
const slack = 2 * 2 ** 20;

const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** The median of the first third of the samples, and of the last. */
export function earlyAndLate(samples) {
  const third = Math.ceil(samples.length / 3);
  return [median(samples.slice(0, third)), median(samples.slice(-third))];
}

/**
 * `failures` are of requests to a healthy upstream. One is excused only if a result lists its task
 * as treated, with a fault fired; and a result may list only volunteers and canaries, and fault
 * no more of them than its cap.
 */
export function harm({ failures, runs, volunteers }) {
  const treated = runs.flatMap((run) => run.treated);
  const faulted = new Set(treated.filter((task) => task.faults_fired > 0).map(({ id }) => id));
  const strangers = treated.filter(({ id }) => !volunteers.has(id) && !id.startsWith("sq-"));
  return [
    ...failures
      .filter(({ key }) => !faulted.has(key))
      .map((x) => `an untreated request failed at ${x.at}: ${x.kind}, key ${x.key}: ${x.trouble}`),
    ...strangers.map(({ id }) => `${id} was treated, though it does not match`),
    ...runs
      .filter((run) => run.treated.filter(({ faults_fired }) => faults_fired > 0).length > maxTasks)
      .map((x) => `${x.name} passed its cap`),
  ];
}

/** What did not happen, though the soak means nothing without it. */
export function gaps({ failures, runs, counts }, events, experiments) {
  const fired = runs.filter(({ treated }) => treated.some((task) => task.faults_fired > 0));
  return [
    ...(fired.length > 0 && failures.length > 0 ? [] : ["no client ever met a fault"]),
    ...experiments
      .filter((name) => !fired.some((run) => run.name === name))
      .map((name) => `the fault of ${name} never fired`),
    ...events.filter((name) => !counts[name]).map((name) => `none of these: ${name}`),
  ];
}

export function growth(memory) {
  const [early, late] = earlyAndLate(memory);
  return late - early <= slack ? [] : [`memory grew from ${early} to ${late} bytes`];
}
