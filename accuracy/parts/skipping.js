// Runs each pair of the corpus with its waits skipped and in real time, and compares the two.
import { cases } from "../cases/index.js";
import { inParallel } from "../harness/pool.js";
import { describe, runCase } from "../harness/trial.js";

const outcome = ({ said }) => said && `${said.verdict}, ${said.status}`;

export async function measureSkipping(options) {
  const pairs = await inParallel(options.select(cases), options.jobs, async (each) => {
    const skipped = await runCase(each, { ...options, flags: [] });
    const real = await runCase({ ...each, name: `${each.name}.real` }, options);
    const same = outcome(skipped) !== undefined && outcome(skipped) === outcome(real);
    // The truth is read by the real clock, so only the run in real time can be graded.
    const right = same && real.grade === "right";
    if (!right) console.log(`${describe(skipped)}\n${describe(real)}`);
    return { same, right };
  });
  const figure = (name, key, target, met) => {
    const count = pairs.filter((pair) => pair[key]).length;
    return [name, `${count} of ${pairs.length}`, target, met(count / pairs.length)];
  };
  return [
    figure("same verdict, skipped and in real time", "same", "every pair", (share) => share === 1),
    figure("right verdict, skipped", "right", "at least 97%", (share) => share >= 0.97),
  ];
}
