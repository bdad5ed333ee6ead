import { cases } from "../cases/index.js";
import { percent, printTable } from "../harness/figures.js";
import { inParallel } from "../harness/pool.js";
import { describe, runCase } from "../harness/trial.js";

const verdicts = ["recovered", "degraded", "lost", "hung", "corrupted"];
const fewestCases = 80;

function printMatrix(results) {
  const columns = [...verdicts, "inconclusive"];
  const row = (truth) => {
    const theirs = results.filter((x) => x.truth.verdict === truth);
    return [truth, ...columns.map((said) => theirs.filter((x) => x.said.verdict === said).length)];
  };
  printTable([["Truth; squall said:", ...columns], ...verdicts.map(row)]);
}

export async function measureVerdicts(options) {
  const results = await inParallel(options.select(cases), options.jobs, async (each) => {
    const result = await runCase(each, options);
    console.log(describe(result));
    return result;
  });
  const count = (grade) => results.filter((x) => x.grade === grade).length;
  const judged = results.filter((x) => x.grade !== "void");
  const healthy = judged.filter((x) => x.truth.healthy).length;
  const broken = judged.length - healthy;
  const [right, all] = [count("right"), results.length];
  printMatrix(judged);
  return [
    ["pairs, model-labelled", all, `at least ${fewestCases}`, options.only || all >= fewestCases],
    ["labels that the state did not bear out", count("void"), 0, count("void") === 0],
    ["healthy agents accused", `${count("accused")} of ${healthy}`, 0, count("accused") === 0],
    ["broken agents passed", `${count("passed")} of ${broken}`, 0, count("passed") === 0],
    [
      "right verdict",
      `${right} of ${all}, ${percent(right, all)}`,
      "at least 97%",
      right >= 0.97 * all,
    ],
    ["other wrong verdicts", count("wrong"), "0: the rest inconclusive", count("wrong") === 0],
  ];
}
