// The schemas say what the program does. Results are held to theirs wherever tests read one, by
// support/schemas.js.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import Ajv from "ajv";

import { cases } from "../../../accuracy/cases/index.js";
import { stage, together } from "../support/scenario.js";
import { assertFitsSchema, complaints, parseOutput, parseYaml, schemaText } from "../support/schemas.js";
import { project, root } from "../support/squall.js";

const schema = JSON.parse(schemaText("experiment"));
const read = (name) => fs.readFileSync(path.join(root, name), "utf8");

function* nodesOf(value) {
  if (typeof value !== "object" || value === null) return;
  yield value;
  for (const inner of Object.values(value)) yield* nodesOf(inner);
}

describe("squall schema", together, () => {
  for (const name of ["experiment", "results"]) {
    it(`prints schemas/${name}.schema.json`, async (t) => {
      const { code, stdout } = await project(t).squall(["schema", name]);
      assert.deepEqual([code, stdout], [0, schemaText(name)]);
    });
  }

  it("requires and describes every member of the results", () => {
    for (const { properties, required } of nodesOf(JSON.parse(schemaText("results")))) {
      if (!properties) continue;
      assert.deepEqual(required, Object.keys(properties));
      for (const [name, member] of Object.entries(properties)) assert.ok(member.description, name);
    }
  });

  it("names the choices", async (t) => {
    const { code, stderr } = await project(t).squall(["schema", "result"]);
    assert.equal(code, 2);
    assert.match(stderr, /"experiment" or "results"/);
  });

  it("init points an editor at a copy, which check keeps fresh", async (t) => {
    const folder = project(t, undefined, { "a b/.keep": "" });
    assert.equal((await folder.squall(["init", "-f", "a b/é.yaml"])).code, 0);
    assertFitsSchema(folder.read("a b/é.yaml"));
    const [, named] = /^# yaml-language-server: \$schema=(.+)\n/.exec(folder.read("a b/é.yaml"));
    const copy = path.join("a b", named);
    assert.equal(folder.read(copy), schemaText("experiment"));
    assert.equal(folder.read("a b/.squall/.gitignore"), "*\n");

    folder.write(copy, "{}");
    assert.equal((await folder.squall(["check", "-f", "a b/é.yaml"])).code, 0);
    assert.equal(folder.read(copy), schemaText("experiment"));

    folder.plan({});
    assert.equal((await folder.squall(["check"])).code, 0);
    assert.ok(!folder.has(named), "a file that names no copy gets none");
  });
});

describe("the project's own experiment files fit the schema", () => {
  it("in examples/ and deploy/", () => {
    // One example has no file, as its reader lets `squall init` write it.
    const files = fs.readdirSync(path.join(root, "examples")).map((name) => `examples/${name}/squall.yaml`);
    const kept = files.filter((file) => fs.existsSync(path.join(root, file)));
    assert.ok(kept.length >= 3);
    for (const file of kept) assertFitsSchema(read(file));
    assertFitsSchema(parseYaml(read("deploy/helm/sidecar-example/values.yaml")).squall.config);
  });

  it("in accuracy/, once its harness has added addresses", () => {
    assert.ok(cases.length > 100);
    for (const { agent, experiment } of cases) {
      const dependencies = Object.entries(agent.dependencies).map(([name, { protocol, env }]) => [
        name,
        { protocol, env, upstream: "${URL}" },
      ]);
      const file = {
        dependencies: Object.fromEntries(dependencies),
        agent: { command: agent.command, env: agent.env },
        task: agent.task,
        experiments: [experiment],
      };
      assertFitsSchema(JSON.stringify(file));
    }
  });
});

const tls = { cert: "cert.pem", key: "key.pem" };
const faults = [
  { kind: "outage", target: "tool", mode: "error", status: 500 },
  { kind: "latency", target: "tool", delay: "1s", at: "each-event" },
  { kind: "corrupt", target: "tool", mutations: ["bom"] },
  { kind: "credential", target: "tool", mode: "scope" },
  { kind: "rate-limit", target: "tool", mode: "quota" },
  { kind: "stream", target: "tool", mode: "stall" },
  { kind: "model", target: "model", mode: "empty" },
  { kind: "duplicate", target: "task" },
  { kind: "restart", target: "tool" },
  { kind: "network", target: "tool", slice: 10 },
  { kind: "reply", target: "tool", body: "full", status: 202 },
  { kind: "dropped-write", target: "tool" },
  { kind: "stale-read", target: "tool" },
  { kind: "command", target: "shell", mode: "kill" },
  { kind: "disk-full", target: "disk" },
  { kind: "outage", target: "db", mode: "error", cause: "deadlock" },
];

/** A file with every kind of map and word. It fails `squall check` only for its certificates. */
const everything = {
  services: [{ command: "serve" }],
  dependencies: {
    tool: { protocol: "http", upstream: "http://127.0.0.1:1", tls },
    model: {
      protocol: "openai",
      upstream: "http://127.0.0.1:1",
      replay: { file: "tape", unrecorded: "forward" },
    },
    jobs: { protocol: "redis", upstream: "redis://127.0.0.1:1" },
    db: { protocol: "postgres", upstream: "postgres://127.0.0.1:1", client_cert: { ...tls } },
    shell: { protocol: "commands" },
    disk: { protocol: "files" },
  },
  agent: { command: "work" },
  task: { effects: [{ call: "tool POST" }], success: { output: "done" }, key: { header: "id" } },
  gateway: { otlp: 4318 },
  experiments: [
    {
      name: "all",
      question: "Does it hold?",
      faults,
      task: { http: { url: "http://127.0.0.1:2" } },
      load: { rate: "1/s", duration: "1s" },
      expect: ["hung"],
      blast_radius: {
        max_tasks: 1,
        duration: "1s",
        match: { header: { a: "b" } },
        abort: { bad_tasks: 1, prometheus: { url: "http://127.0.0.1:1", query: "up", below: 0.5 } },
        allow: ["live-writes"],
      },
    },
    {
      name: "queued",
      question: "Does it hold?",
      fault: { ...faults[0] },
      task: { queue: { dependency: "jobs", name: "tasks", type: "list" } },
    },
    {
      name: "conversation",
      question: "Does it hold?",
      fault: { ...faults[0] },
      task: {
        turns: ["one", "two"],
        carry: [{ name: "session", json: "/session" }],
        resume: { command: ["work", "{{session}}"] },
        reader: { url: "http://127.0.0.1:1/v1", model: "small" },
      },
    },
  ],
};

/** `everything` without its certificates, and with each change: a dotted path, and its value. */
function changed(changes) {
  const file = structuredClone(everything);
  delete file.dependencies.tool.tls;
  delete file.dependencies.db.client_cert;
  for (const [place, value] of Object.entries(changes)) {
    const steps = place.split(".");
    const last = steps.pop();
    steps.reduce((inner, step) => inner[step], file)[last] = value;
  }
  return JSON.stringify(file, null, 1);
}

/** The parts of the schema that speak of this value. */
function partsFor(part, value) {
  if (part.$ref) return partsFor(schema.definitions[part.$ref.split("/").pop()], value);
  const inner = [...(part.allOf ?? []), ...(part.anyOf ?? [])];
  if (part.if && !complaints(part.if, value)) inner.push(part.then);
  return [part, ...inner.flatMap((each) => partsFor(each, value))];
}

const isClosedMap = (part) => part.additionalProperties === false;

/** Adds to `places` a path into the file for each closed map and each list of words. */
function survey(parts, value, steps, places) {
  const applying = parts.flatMap((part) => partsFor(part, value));
  const isLeaf = typeof value !== "object";
  for (const part of Array.isArray(value) ? [] : applying)
    if ((isLeaf ? part.enum : isClosedMap(part)) && !places.has(part)) places.set(part, steps);
  for (const [key, item] of isLeaf ? [] : Object.entries(value)) {
    const inner = applying.map((x) => x.properties?.[key] ?? x.items ?? x.additionalProperties);
    survey(inner.filter(Boolean), item, [...steps, key], places);
  }
  return places;
}

describe("the schema has the program's keys and words", together, () => {
  const places = survey([schema], everything, [], new Map());

  it("at every place of the schema", () => {
    const all = [...nodesOf(schema)].filter((part) => part.enum || isClosedMap(part));
    assert.deepEqual(
      all.filter((part) => !places.has(part)),
      [],
      "add these to `everything`",
    );
  });

  // Given a key or word that is like none, the program lists all that it takes there.
  const stranger = "z".repeat(20);
  for (const [part, steps] of places) {
    it(`at /${steps.join("/")}`, async (t) => {
      const file = structuredClone(everything);
      const path = part.enum ? steps : [...steps, stranger];
      path.slice(0, -1).reduce((inner, step) => inner[step], file)[path.at(-1)] = stranger;
      const { code, stderr } = await project(t, file).squall(["check"]);
      assert.equal(code, 2, stderr);
      const taken = /\^ use one of: (.*)/.exec(stderr)?.[1].split(", ");
      assert.deepEqual(taken?.sort(), [...(part.enum ?? Object.keys(part.properties))].sort());
      assert.notEqual(complaints("experiment", file), "");
    });
  }

  it("and a line of description for each", () => {
    const common = schema.definitions.fault.properties;
    for (const part of places.keys()) {
      const lines = part.enum
        ? part.enum.map((_, i) => part.enumDescriptions[i])
        : Object.entries(part.properties).map(([key, x]) => x.description ?? common[key].description);
      for (const line of lines) assert.match(line, /^.{5,100}$/);
    }
  });
});

const fault = (index, key) => `experiments.0.faults.${index}.${key}`;

describe("both accept", together, () => {
  const spelt = (key, values, keys) =>
    values.map((value, i) => ({ name: `${key}-${i}`, question: "?", ...keys(value) }));
  const files = {
    "other letter case": changed({
      "dependencies.model.protocol": "OpenAI",
      "dependencies.tool.upstream": "HTTP://127.0.0.1:1",
      "dependencies.tool.intercept": "FALSE",
      "experiments.0.expect": "Hung",
      "experiments.0.blast_radius.allow": "Live-Writes",
      [fault(0, "kind")]: "Outage",
      [fault(0, "mode")]: "ERROR",
    }),
    "an upstream with no scheme, for gRPC": changed({
      "dependencies.depot": { protocol: "grpc", upstream: "127.0.0.1:1" },
    }),
    "variables for numbers and words": changed({
      "dependencies.tool.upstream": "${URL:-http://127.0.0.1:1}",
      "dependencies.tool.listen": "127.0.0.1:${PORT:-9001}",
      "dependencies.tool.intercept": "${ON:-true}",
      "experiments.0.trials": "${TRIALS:-2}",
      "experiments.0.load.rate": "${RATE:-2}/s",
      "experiments.0.blast_radius.percent": "${SHARE:-5}",
      [fault(0, "kind")]: "${KIND:-outage}",
      [fault(1, "delay")]: "${DELAY:-2}s",
      [fault(2, "mutations")]: "${MUTATION:-nul}",
      [fault(3, "mode")]: "${MODE:-scope}",
      [fault(9, "slice")]: "${SLICE:-9}",
    }),
    "numbers for text, and text for numbers": changed({
      version: "1",
      $schema: "any",
      "x-notes": [null],
      "agent.command": ["sleep", 1, true],
      "agent.env": { PORT: 8080, DEBUG: false },
      "task.verify": true,
      "experiments.0.task.payload": 7,
      "experiments.0.name": 2030,
      "experiments.0.trials": "2",
      "experiments.0.task": { success: null, effects: [] },
    }),
    "every way to write a quantity": changed({
      experiments: [
        ...spelt(
          "duration",
          [0, "0", "2 s", "2\u00a0s", "2000MS", "1m30s", "1 min 30 secs", "1.5s", ".5h", "9µs", "2 days"],
          (settle) => ({ fault: faults[0], task: { settle } }),
        ),
        ...spelt("size", [512, "512 B", "10kb/s", "1.5 MiB/S"], (bandwidth) => ({
          fault: { ...faults[9], bandwidth },
        })),
        ...spelt("rate", ["2/s", "0.5 / sec", "30/MIN", "1/10s"], (rate) => ({
          fault: faults[0],
          load: { rate, duration: "1s" },
        })),
        ...spelt("percent", [0, 0.5, "5%", "5 %", "100"], (percent) => ({
          fault: faults[0],
          blast_radius: { max_tasks: 1, duration: "1s", percent },
        })),
      ],
    }),
    "anchors and merge keys": `
      x-tool: &tool {protocol: http, upstream: "http://127.0.0.1:1"}
      x-down: &down {kind: outage, target: tool}
      dependencies: {tool: *tool, other: {<<: *tool, env: OTHER_URL}}
      experiments: [{name: a, question: b, fault: {<<: *down, mode: hang}}]`,
    "a file that extends another": `
      extends: base.yaml
      experiments: [{name: a, question: b, fault: {kind: outage, target: tool}}]`,
  };
  for (const [name, text] of Object.entries(files)) {
    it(name, async (t) => {
      const checked = await project(t, text, { "base.yaml": changed({}) }).squall(["check"]);
      assert.equal(checked.code, 0, checked.output);
      assertFitsSchema(text);
    });
  }
});

describe("both refuse", together, () => {
  const slips = [
    ["version", 2],
    ["extends", "base.yaml"],
    ["services", { command: "serve" }],
    ["services.0.command", []],
    ["agent.command", undefined],
    ["agent.command", { run: "work" }],
    ["agent.env", { A: null }],
    ["dependencies.Task", everything.dependencies.jobs],
    ["dependencies.tool.upstream", undefined],
    ["dependencies.tool.upstream", "127.0.0.1:1/api"],
    ["dependencies.tool.command", "serve"],
    ["dependencies.tool.env", "$URL"],
    ["dependencies.tool.intercept", "yes"],
    ["dependencies.tool.listen", "localhost"],
    ["task.deadline", 30],
    ["task.deadline", "1,5s"],
    ["task.deadline", "1m30"],
    ["task.payload", null],
    ["task.success", {}],
    ["task.success", { body: "done" }],
    ["task.success", "done"],
    ["task.key.json", "id"],
    ["experiments.0.name", "two words"],
    ["experiments.0.question", undefined],
    ["experiments.0.fault", faults[0]],
    ["experiments.0.faults", []],
    ["experiments.0.faults", undefined],
    ["experiments.0.trials", 1.5],
    ["experiments.0.trials", 1001],
    ["experiments.0.expect", "inconclusive"],
    ["experiments.0.expect", "${VERDICT:-hung}"],
    ["experiments.0.load.rate", 2],
    ["experiments.0.blast_radius.max_tasks", undefined],
    ["experiments.0.blast_radius.percent", 101],
    ["experiments.1.fault", [faults[0]]],
    ["experiments.1.fault", { ...faults[0], count: 1, for: "1s" }],
    ["experiments.1.fault", { kind: "Latency", target: "tool", delay: "1s", mode: "hang" }],
    [fault(0, "target"), undefined],
    [fault(0, "status"), 200],
    [fault(0, "mode"), "stall"],
    [fault(1, "delay"), undefined],
    [fault(2, "mutations"), ["bom", "bom"]],
    [fault(6, "mode"), undefined],
    [fault(9, "slice"), undefined],
    [fault(9, "slice"), "1.024"],
  ];
  it("nothing, without a slip", async (t) => {
    assert.equal((await project(t, changed({})).squall(["check"])).code, 0);
    assertFitsSchema(changed({}));
  });
  for (const [place, value] of slips) {
    it(`${place}: ${JSON.stringify(value) ?? "left out"}`, async (t) => {
      const text = changed({ [place]: value });
      const checked = await project(t, text, { "base.yaml": "version: 1" }).squall(["check"]);
      assert.equal(checked.code, 2, checked.output);
      assert.match(checked.stderr, /^squall\.yaml:\d+:\d+: /);
      assert.notEqual(complaints("experiment", JSON.parse(text)), "");
    });
  }
});

it("the schema of the results lets a later release add a member, but drop none", async (t) => {
  const { project: folder } = await stage(t, { fault: { kind: "outage", target: "calendar" } });
  const { json } = await folder.run();
  const status = JSON.parse((await folder.squall(["status", "--json", "-"])).stdout);
  const fits = new Ajv().compile(JSON.parse(schemaText("results")));
  assert.ok(fits(json) && fits(status));

  json.experiments[0].tasks[0].later = 1;
  assert.ok(fits(json));
  assert.throws(() => parseOutput(JSON.stringify(json)), /additional properties/);
  delete json.experiments[0].verdict;
  assert.ok(!fits(json));
});
