// Usage: node compare.js LABEL=RESULT.json...
// Sets the results of `squall run --json` side by side: each experiment's verdict, and below it
// the findings that are errors. Fails if an experiment is inconclusive.
import { readFileSync } from "node:fs";

const runs = process.argv.slice(2).map((argument) => {
  const [label, path] = argument.split(/=(.*)/);
  return { label, experiments: JSON.parse(readFileSync(path, "utf8")).experiments };
});
const experiments = runs.flatMap((run) => run.experiments);

function cell(experiment) {
  if (!experiment) return ["not run"];
  const errors = experiment.findings.filter((finding) => finding.severity === "error");
  const ids = new Set(errors.map((finding) => `  ${finding.id}`));
  return [`${experiment.verdict} (${experiment.status})`, ...ids];
}

function linesOf(name) {
  const cells = [[name], ...runs.map((run) => cell(run.experiments.find((e) => e.name === name)))];
  const height = Math.max(...cells.map((lines) => lines.length));
  return Array.from({ length: height }, (_, line) => cells.map((lines) => lines[line] ?? ""));
}

const header = ["experiment", ...runs.map((run) => run.label)];
const body = [...new Set(experiments.map((experiment) => experiment.name))].flatMap(linesOf);
const widths = header.map((_, i) => Math.max(...[header, ...body].map((row) => row[i].length)));
for (const row of [header, widths.map((width) => "-".repeat(width)), ...body]) {
  const padded = row.map((text, i) => text.padEnd(widths[i]));
  console.log(padded.join("   ").trimEnd());
}

for (const { name, verdict, reason } of experiments) {
  if (verdict !== "inconclusive") continue;
  console.error(`\n${name} could not be judged: ${reason}`);
  process.exitCode = 1;
}
