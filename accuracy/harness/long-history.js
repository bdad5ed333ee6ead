// Makes a long history from a real one, by repeating its load of treated tasks under new names.
import fs from "node:fs";

const eventsPerExperiment = 2_500_000;
const tasksPerTrial = 10_000;
const linesPerWrite = 10_000;

/** Splits a history of one experiment around the treated tasks of its one treatment trial. */
function dissect(file) {
  const [header, ...events] = fs.readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);
  const opens = events.findIndex((x) => x.type === "trial-start" && x.purpose === "treatment");
  const lifted = events.findIndex((x) => x.type === "lifted");
  const closes = events.findIndex((x, index) => index > lifted && x.type === "trial-end");
  return {
    header,
    control: events.slice(0, opens),
    opening: events[opens],
    load: events.slice(opens + 1, lifted),
    aftermath: events.slice(lifted, closes + 1),
    ending: events.at(-1),
  };
}

/** What in `events` must differ from one copy to the next: ids, digests of them, and counters. */
function copier(events) {
  const calls = Math.max(...events.map((x) => x.call ?? 0));
  const numbered = events.flatMap((x) => [x.line ?? 0, ...(x.lines ?? []).map((l) => l.number)]);
  const lines = Math.max(...numbered);
  return (event, copy) => {
    const mark = copy.toString(16).padStart(6, "0");
    const rename = (text) => text.replace(/\bsq-[0-9a-f]{6}/g, `sq-${mark}`);
    const digest = (text) => text.slice(0, 6) + mark;
    const made = { ...event };
    for (const key of ["task", "text", "excerpt"]) made[key] &&= rename(made[key]);
    for (const key of ["exact", "repeat_key"]) made[key] &&= digest(made[key]);
    made.ids &&= made.ids.map(digest);
    made.call &&= made.call + copy * calls;
    made.line &&= made.line + copy * lines;
    made.lines &&= made.lines.map((x) => ({
      ...x,
      number: x.number + copy * lines,
      text: rename(x.text),
    }));
    return made;
  };
}

/** Writes at least `wanted` events to `target`. Gives {events, tasks, experiments}. */
export function writeLongHistory(source, target, wanted) {
  const { header, control, opening, load, aftermath, ending } = dissect(source);
  const copyOf = copier([...control, ...load, ...aftermath]);
  const tasksPerCopy = load.filter((x) => x.type === "task-start").length;
  const experiments = Math.ceil(wanted / eventsPerExperiment);
  const copies = Math.ceil(wanted / experiments / load.length);
  const copiesPerTrial = Math.floor(tasksPerTrial / tasksPerCopy);
  const trials = Math.ceil(copies / copiesPerTrial);
  const setups = Array.from({ length: experiments }, (_, index) => {
    const [real] = header.experiments;
    return { ...real, name: `${real.name}-${index + 1}`, trials };
  });

  const file = fs.openSync(target, "w");
  let lines = [JSON.stringify({ ...header, experiments: setups })];
  let [seq, clock, copy] = [0, 0, 0];
  function flush() {
    fs.writeFileSync(file, `${lines.join("\n")}\n`);
    lines = [];
  }
  function append(events, change = {}) {
    if (lines.length > linesPerWrite) flush();
    const shift = clock + 1000 - events[0].t_us;
    copy += 1;
    for (const event of events) {
      clock = event.t_us + shift;
      lines.push(JSON.stringify({ ...copyOf(event, copy), ...change, seq: ++seq, t_us: clock }));
    }
  }

  for (const { name } of setups) {
    append(control.slice(0, 1), { name });
    append(control.slice(1));
    for (let trial = 0; trial < trials; trial++) {
      append([opening], { number: trial + 1 });
      const left = copies - trial * copiesPerTrial;
      for (let made = 0; made < Math.min(left, copiesPerTrial); made++) append(load);
      append(aftermath);
    }
    append([ending]);
  }
  flush();
  fs.closeSync(file);
  return { events: seq, tasks: experiments * copies * tasksPerCopy, experiments };
}
