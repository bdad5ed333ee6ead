// Measures how often squall is right. The method is in docs/accuracy.md.
import { randomInt } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";

import { printFigures } from "./harness/figures.js";
import { measureExample } from "./parts/example.js";
import { measureExplore } from "./parts/explore.js";
import { measureJudging } from "./parts/judging.js";
import { measureNewcomer } from "./parts/newcomer.js";
import { measurePublished } from "./parts/published.js";
import { measureRealModel } from "./parts/real-model.js";
import { measureSkipping } from "./parts/skipping.js";
import { measureStability } from "./parts/stability.js";
import { measureVerdicts } from "./parts/verdicts.js";

const parts = {
  newcomer: measureNewcomer,
  published: measurePublished,
  verdicts: measureVerdicts,
  skipping: measureSkipping,
  stability: measureStability,
  explore: measureExplore,
  example: measureExample,
  judging: measureJudging,
  "real-model": measureRealModel,
};
const byDefault = Object.keys(parts).filter((name) => name !== "real-model");

const usage = `Usage: node accuracy/accuracy.js SQUALL [PART...] [OPTION...]

Parts, by default all: ${byDefault.join(", ")}
On request: real-model

  --only REGEX   only the cases, twins or explorations whose names match
  --jobs N       how many run at once (default: 3 for each core, or 6 explorations)
  --python       explore the Python agents too
  --scale X      stretch every deadline, delay and timeout, for a busy machine (default 1)
  --seed N       for the model's wording, squall's choices and the sample (default: a new one)
  --budget N     seconds for each exploration in newcomer and published (default 180)
  --model FILE   for real-model: a GGUF file, which llama-server serves
  --reruns N     of each case in stability (default 20)
  --events N     in the smaller history of judging (default 1000000)
  --keep DIR     keep each run's file, history, logs and upstream state there
  --no-explore   in published, stop after run
  --regrade      in newcomer and published, run nothing, and grade what --keep kept`;

function refuse(why) {
  console.error(`${why}\n\n${usage}`);
  process.exit(2);
}

function readArguments() {
  const jobs = 3 * os.availableParallelism();
  const seed = randomInt(1000, 1_000_000);
  const numbers = { jobs, scale: 1, seed, budget: 180, reruns: 20, events: 1e6 };
  const names = [...Object.keys(numbers), "only", "keep", "model"];
  const options = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  options.python = options.regrade = options["no-explore"] = { type: "boolean" };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  for (const name of Object.keys(numbers)) {
    numbers[name] = Number(values[name] ?? numbers[name]);
    if (!(numbers[name] > 0) || (name !== "scale" && !Number.isInteger(numbers[name])))
      throw new Error(`--${name} cannot be ${values[name]}`);
  }
  const [binary, ...wanted] = positionals;
  if (!binary || !fs.existsSync(binary)) throw new Error("The first argument is squall's path.");
  const unknown = wanted.find((name) => !Object.hasOwn(parts, name));
  if (unknown) throw new Error(`No part is called ${unknown}.`);
  if (values.regrade && !values.keep) throw new Error("--regrade needs --keep.");
  if (wanted.includes("real-model") && !fs.existsSync(values.model ?? ""))
    throw new Error("The part real-model needs --model, with the path of a GGUF file.");
  const only = values.only && new RegExp(values.only);
  // An exploration mostly waits.
  const explorers = values.jobs ? numbers.jobs : 2 * jobs;
  return { ...values, ...numbers, explorers, binary: path.resolve(binary), wanted, only };
}

let options;
try {
  options = readArguments();
} catch (error) {
  refuse(error.message);
}

options.select = (items) => {
  const chosen = items.filter(({ name }) => !options.only || options.only.test(name));
  if (chosen.length === 0)
    refuse(`--only matches none of:\n${items.map((x) => x.name).join("\n")}`);
  return chosen;
};
options.folder = path.resolve(
  options.keep ?? fs.mkdtempSync(path.join(os.tmpdir(), "squall-accuracy-")),
);

// Whatever is running registers its own clean-up for the exit.
process.setMaxListeners(0);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
if (!options.keep)
  process.once("exit", () =>
    fs.rmSync(options.folder, { recursive: true, force: true, maxRetries: 5 }),
  );

async function measure(name) {
  console.log(`\n== ${name}, seed ${options.seed}\n`);
  const began = Date.now();
  const figures = await parts[name](options);
  console.log(`\n${name} took ${Math.round((Date.now() - began) / 1000)} s`);
  return figures;
}

const names = options.wanted.length > 0 ? options.wanted : byDefault;
// The example's three minutes are nearly all waiting, so they pass beside the other explorations.
const beside = { explore: names.includes("example") ? ["example"] : [] };
const figures = [];
for (const name of names.filter((x) => x !== "example" || !names.includes("explore")))
  figures.push(...(await Promise.all([name, ...(beside[name] ?? [])].map(measure))).flat());
printFigures(figures);
// RabbitMQ would keep it running.
process.exit(figures.every(([, , , met]) => met) ? 0 : 1);
