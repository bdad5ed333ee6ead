// Runs one experiment, and sets what squall says beside what happened.
import { squall } from "./squall.js";
import { milliseconds, onStage, scaled } from "./stage.js";
import { isGood, truthOf, worstOf } from "./truth.js";

/** {said, truth, control}: squall's result, and the truth of the worst treated task and control. */
export function runExperiment({ experiment, ...setup }, options) {
  return onStage({ ...setup, experiments: [experiment] }, options, async (stage) => {
    const report = await squall(options, stage.folder, ["run", "--seed", `${options.seed}`, ...(options.flags ?? ["--real-time"])]);
    const [result] = report.experiments;
    const task = { ...stage.task, ...experiment.task };
    const faults = experiment.faults ?? [experiment.fault];
    const scene = {
      agent: setup.agent,
      faults,
      state: stage.state(),
      limits: {
        deadline: milliseconds(task.deadline),
        objective: task.objective ? milliseconds(task.objective) : Infinity,
        delay: milliseconds(faults.find((fault) => fault.delay)?.delay ?? "0s"),
        attempts: task.max_attempts,
      },
    };
    const tasks = result.tasks.map(({ id, group, variant, trial }) => ({
      id,
      group,
      variant,
      trial,
    }));
    const truths = (group) =>
      tasks.filter((x) => x.group === group).map((x) => truthOf(scene, x, tasks));
    const errors = result.findings.filter((x) => x.severity === "error").map((x) => x.id);
    return {
      said: { verdict: result.verdict, reason: result.reason, status: result.status, errors },
      truth: worstOf(truths("treatment")),
      control: worstOf(truths("control")),
    };
  });
}

/** Why the run does not bear the label out, if it does not. */
function dispute(label, truth, control) {
  if (!control || !isGood(control.verdict)) return `the control failed: ${control?.story}`;
  if (!truth) return "no task was treated";
  const agrees =
    truth.verdict === label.verdict &&
    truth.healthy === label.healthy &&
    label.flaws.every((flaw) => truth.flaws.includes(flaw));
  if (agrees) return null;
  const [labelled, found] = [label, truth].map((x) => [x.verdict, ...x.flaws].join(" "));
  return `labelled "${labelled}", but the state says "${found}": ${truth.story}`;
}

/** One of: right, inconclusive, accused, passed, wrong (a broken agent with another bad verdict). */
export function grade(truth, { verdict, errors }) {
  const blames = errors.length > 0 || !(isGood(verdict) || verdict === "inconclusive");
  if (truth.healthy && blames) return "accused";
  if (verdict === "inconclusive") return "inconclusive";
  if (!truth.healthy && !blames) return "passed";
  return verdict === truth.verdict ? "right" : "wrong";
}

/** {name, label, grade, truth, said}; with the grade `void` and a `problem` if it shows nothing. */
export async function runCase(each, options) {
  const { name, label } = each;
  try {
    const experiment = scaled(each.experiment, options.scale);
    const { said, truth, control } = await runExperiment({ ...each, experiment }, options);
    const problem = dispute(label, truth, control);
    return { name, label, truth, said, problem, grade: problem ? "void" : grade(truth, said) };
  } catch (error) {
    return { name, label, problem: error.message, grade: "void" };
  }
}

export const verdictAndErrors = ({ verdict, errors }) => [verdict, ...errors].join(" ");

/** A line for the case, and for any but a right one, both accounts of it. */
export function describe({ name, grade, truth, said, problem }) {
  const lines = [`${grade.padEnd(13)}${name}${said ? `: ${verdictAndErrors(said)}` : ""}`];
  if (grade === "right") return lines[0];
  if (problem) lines.push(`NO EVIDENCE: ${problem}`);
  else lines.push(`truth:  ${[truth.verdict, ...truth.flaws].join(" ")}: ${truth.story}`);
  if (said) lines.push(`squall: ${said.reason}`);
  return lines.join(`\n${" ".repeat(15)}`);
}
