// The schema of the experiment file. It describes shape only: what needs two places at once, such as
// a target that names no dependency, is left to `squall check`.

const ref = (name) => ({ $ref: `#/definitions/${name}` });
// Draft 7 ignores what stands beside a $ref.
const about = (description, schema) =>
  schema.$ref ? { description, allOf: [schema] } : { description, ...schema };

// JSON Schema's patterns have no flag for letter case.
const anyCase = (text) => text.replace(/[a-z]/g, (x) => `[${x.toUpperCase()}${x}]`);
const spellings = (words) => `^\\s*(${anyCase(words.join("|"))})\\s*$`;
const orVariable = (pattern) => `${pattern}|\\$\\{`;
const like = (pattern, example) => ({
  pattern: orVariable(pattern),
  patternErrorMessage: `Write it like ${example}.`,
});

const map = (properties, required, rest) => ({
  type: "object",
  properties,
  ...(required && { required }),
  additionalProperties: false,
  ...rest,
});
const list = (items, rest) => ({ type: "array", items, ...rest });
const oneOrMany = (item, rest) => ({ anyOf: [item, list(item, rest)] });
// An editor shows our message for a wrong type, but not for `not`.
const refuse = (what, errorMessage) => ({ if: what, then: { type: "string", errorMessage } });
const notBoth = (one, other) =>
  refuse({ type: "object", required: [one, other] }, `Give "${one}" or "${other}", not both.`);
const either = (...keys) => ({ anyOf: keys.map((key) => ({ required: [key] })) });

/** An editor offers the words of `enum`; the pattern lets their other spellings pass. */
function word(meanings, { variable = true } = {}) {
  const words = Object.keys(meanings);
  const pattern = spellings(words);
  return {
    anyOf: [
      { enum: words, enumDescriptions: Object.values(meanings) },
      {
        type: "string",
        pattern: variable ? orVariable(pattern) : pattern,
        patternErrorMessage: `Use one of: ${words.join(", ")}.`,
      },
    ],
  };
}

const integer = (minimum, maximum) => ({
  type: ["integer", "string"],
  minimum,
  ...(maximum && { maximum }),
  ...like("^\\s*\\d+\\s*$", maximum ?? minimum + 2),
});

const number = "(\\d+\\.?\\d*|\\.\\d+)";
const unit = `([µμ]${anyCase("s|us|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?")})`;
const span = `(${number}\\s*${unit}\\s*)+`;
const bytes = `(\\d+\\s*[Bb]?|${number}\\s*${anyCase("(k|m)i?b")})`;

const text = ref("text");
const duration = ref("duration");
const size = ref("size");
const address = ref("address");
const url = ref("url");
const pointer = ref("pointer");
const command = ref("command");
const name = ref("name");
const pattern = ref("pattern");
const patterns = oneOrMany(pattern);
const boolean = ref("boolean");
const textMap = ref("textMap");
const signal = ref("signal");
const certificate = ref("certificate");

const values = {
  // squall reads `8080` and `true` as the text that they are. Naming these types would make an
  // editor offer true and false everywhere.
  text: refuse({ type: ["object", "array", "null"] }, "This must be text."),
  name: {
    allOf: [text],
    pattern: "^\\w[\\w.-]{0,99}$",
    patternErrorMessage: "Use up to 100 letters, digits, -, _ and ., and start with none of - and .",
  },
  boolean: { type: ["boolean", "string"], ...like(spellings(["true", "false"]), "true or false") },
  duration: {
    type: ["string", "number"],
    ...like(`^\\s*(0\\s*|${span})$`, "500ms, 2s or 1m30s"),
    ...refuse({ type: "number", not: { const: 0 } }, "A duration needs a unit, as in 500ms or 2s."),
  },
  size: { type: ["integer", "string"], minimum: 0, ...like(`^\\s*${bytes}\\s*$`, "512 or 10KB") },
  address: {
    type: ["integer", "string"],
    minimum: 0,
    maximum: 65535,
    ...like("^\\s*(\\S+:)?\\d+\\s*$", "127.0.0.1:9001"),
  },
  url: {
    type: "string",
    ...like(`^\\s*${anyCase("(https?|rediss?|amqps?)")}://`, "https://example.com/api"),
  },
  pointer: { type: "string", ...like("^/", "/meta/version") },
  pattern: { allOf: [text], minLength: 1 },
  command: { anyOf: [text, list(text, { minItems: 1 })] },
  textMap: { type: "object", additionalProperties: text },
  certificate: map(
    {
      cert: about("The path of the certificate chain, in PEM.", text),
      key: about("The path of its private key, in PEM.", text),
    },
    ["cert", "key"],
  ),
};

const env = about("Extra variables for the command.", textMap);

const service = map(
  {
    name: about("Give it a dependency's name to allow mode: kill.", name),
    command: about("What to start: a shell line, or a list of arguments.", command),
    env,
    ready: about("An address or URL; the service is up when that port accepts.", {
      type: ["integer", "string"],
    }),
  },
  ["command"],
);

const dependency = map(
  {
    protocol: about(
      "What the dependency speaks.",
      word({
        http: "Any HTTP API.",
        openai: "The OpenAI API, and those like it.",
        anthropic: "The Anthropic API.",
        gemini: "The Gemini API.",
        mcp: "An MCP server, over HTTP or stdio.",
        oauth: "A token endpoint.",
        redis: "Redis, also under Celery and BullMQ.",
        amqp: "RabbitMQ, also under Celery.",
      }),
    ),
    upstream: about("The real URL, which squall stands in front of.", url),
    command: about("Starts a stdio MCP server, in place of upstream.", command),
    env: about(
      "The variable, or variables, that give the agent squall's URL.",
      oneOrMany({ type: "string", pattern: "^[A-Za-z_]\\w*$" }),
    ),
    listen: about("squall's address, which serve needs. Default: a free loopback port.", address),
    tls: about("The files with which squall's listener speaks TLS.", certificate),
    ca: about("A PEM file of extra roots, to verify a TLS upstream.", text),
    intercept: about("Reach a hard-coded host through the proxy variables.", boolean),
    replay: about("For a model: a file of recorded replies, given in its place.", {
      anyOf: [
        text,
        map(
          {
            file: about("The path of the recording.", text),
            unrecorded: about(
              "What becomes of a request that was never recorded.",
              word({
                inconclusive: "It is refused, and the task is not judged. The default.",
                forward: "It goes to the real model.",
                record: "It goes to the real model, and the reply is saved.",
              }),
            ),
          },
          ["file"],
        ),
      ],
    }),
  },
  ["protocol"],
  { allOf: [either("upstream", "command"), notBoth("upstream", "command")] },
);

const enqueue = about("Your own producer, which gets the payload on standard input.", command);

const taskParts = {
  http: map(
    {
      url: about("Where the payload is sent.", url),
      method: about("The request's method. Default: POST.", text),
      headers: about("The request's headers.", textMap),
      listen: about("The address at which the gateway stands in front of the agent.", address),
      tls: about("The files with which that listener speaks TLS.", certificate),
    },
    ["url"],
  ),
  queue: map(
    {
      dependency: about("The name of a redis or amqp dependency.", text),
      name: about("The queue's name, or its Redis key.", text),
      type: about(
        "For Redis: the kind of key.",
        word({ list: "A list. The default.", stream: "A stream, read by a consumer group." }),
      ),
      dead_letter: about("The queue or key where rejected messages go.", text),
      field: about("For a stream: the field that holds the payload. Default: data.", text),
      enqueue,
      isolated: about("Only canaries use the queue, so the gateway may corrupt them.", boolean),
    },
    ["dependency", "name"],
  ),
  effect: {
    anyOf: [
      pattern,
      map(
        {
          call: about("The write: DEPENDENCY VERB PATH.", pattern),
          min: about("The fewest times that a task must make it. Default: 1.", integer(0)),
          max: about("The most times that a task may make it. Default: 1.", integer(0)),
        },
        ["call"],
      ),
    ],
  },
  signal: map(
    {
      output: about("An RE2 expression that matches what the agent prints or answers.", text),
      call: about("The calls that say so: DEPENDENCY VERB PATH.", patterns),
      body: about("An RE2 expression that those calls' bodies must match.", text),
    },
    undefined,
    { minProperties: 1, dependencies: { body: ["call"] } },
  ),
  key: map(
    {
      header: about("The header that holds the task's id.", text),
      json: about("A JSON pointer to the task's id in the body.", pointer),
    },
    undefined,
    { minProperties: 1 },
  ),
};

const taskKeys = {
  http: ["The agent is a service, and a task is a request.", ref("http")],
  queue: ["The agent is a worker, and a task is a message.", ref("queue")],
  enqueue: [enqueue.description, command],
  payload: [
    "Text, or a map or list that is sent as JSON. {{task}} is the task's id.",
    refuse({ type: "null" }, "Give it a value, or remove it."),
  ],
  deadline: ["A task that has not ended by then is hung. Default: 60s.", duration],
  objective: ["A slower task is degraded.", duration],
  settle: ["How long squall watches in quiet after a task ends. Default: 500ms.", duration],
  max_attempts: ["The retry policy, for each call. Default: 10.", integer(1)],
  effects: ["The writes that a task must make; [] says there are none.", oneOrMany(ref("effect"))],
  fallback: ["The calls that make up the agent's plan B.", patterns],
  success: ["How the agent says that it succeeded.", signal],
  failure: ["How the agent says that it failed.", signal],
  warning: ["How the agent says that it is in trouble.", signal],
  reset: ["A command to run before each trial.", command],
  verify: ["A command that exits 0 if the state is right.", command],
  key: ["Where the gateway finds a call's task.", ref("key")],
};

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
const taskWith = (wrap) => mapValues(taskKeys, ([meaning, schema]) => about(meaning, wrap(schema)));

const faultKinds = {
  outage: {
    meaning: "The dependency is down.",
    keys: {
      mode: about(
        "What the agent sees. Default: reset.",
        word({
          reset: "A reset connection.",
          refuse: "A refused connection.",
          hang: "No answer.",
          error: "The protocol's own error.",
          "lost-reply": "A reset, after the upstream has done the work.",
          kill: "The service with the dependency's name really dies.",
          "rpc-error": "For MCP: a JSON-RPC error.",
          "tool-error": "For MCP: a result that says that the tool failed.",
          "dead-session": "For MCP over HTTP: the server has forgotten the session.",
        }),
      ),
      status: about("With mode: error, the HTTP status. Default: 503.", integer(400, 599)),
    },
  },
  latency: {
    meaning: "Replies come late.",
    keys: {
      delay: about("How long the reply is held.", duration),
      jitter: about("Up to this much more.", duration),
      at: about(
        "What is held. Default: first-byte.",
        word({ "first-byte": "The whole reply.", "each-event": "Each event of a stream." }),
      ),
    },
    needs: either("delay", "jitter"),
  },
  corrupt: {
    meaning: "The task, or a reply, is malformed.",
    keys: {
      mutations: about(
        "The damage, one trial for each. Default: all that apply.",
        oneOrMany(ref("mutation"), { minItems: 1, uniqueItems: true }),
      ),
      version_field: about("A JSON pointer to the schema's version. Default: guessed.", pointer),
      field: about("A JSON pointer to the field to damage. Default: guessed.", pointer),
    },
  },
  credential: {
    meaning: "The credential in use is refused.",
    keys: {
      mode: about(
        "How it is refused. Default: expire.",
        word({
          expire: "Until the agent presents another, or a refresh succeeds.",
          revoke: "And the token endpoint will not renew it.",
          scope: "With 403.",
        }),
      ),
    },
  },
  "rate-limit": {
    meaning: "The agent gets the protocol's 429.",
    keys: {
      mode: about(
        "What the 429 says. Default: rate.",
        word({ rate: "To wait for retry_after.", quota: "That the quota is spent." }),
      ),
      retry_after: about("The wait that it asks for. Default: 1s.", duration),
    },
  },
  stream: {
    meaning: "A reply of server-sent events breaks off.",
    keys: {
      mode: about(
        "What the agent gets then. Default: cut.",
        word({
          cut: "A clean end, with no error.",
          reset: "A reset connection.",
          stall: "Silence.",
          "pings-only": "The protocol's keep-alive, and nothing else.",
          "error-event": "The protocol's mid-stream error, and the end.",
          garbage: "Half of the next event, and the end.",
        }),
      ),
      after_events: about("Events that pass first. Default: until the answer begins.", integer(0)),
    },
  },
  model: {
    meaning: "The model's answer is changed.",
    keys: {
      mode: about(
        "What the model does.",
        word({
          empty: "Says nothing, and calls no tool.",
          length: "Runs out of tokens.",
          refusal: "Refuses, in its API's own way.",
          "bad-arguments": "Calls its tool with JSON that fits no schema.",
          "unknown-tool": "Calls a tool that does not exist.",
          "repeat-tool-call": "Makes its previous tool call again.",
          "context-overflow": "Says that the prompt is too long.",
        }),
      ),
    },
    needs: { required: ["mode"] },
  },
  duplicate: { meaning: "With target: task, the task is delivered twice.", keys: {} },
  restart: { meaning: "After the target call, the agent is killed and started again.", keys: {} },
  network: {
    meaning: "The reply crosses a poor network.",
    keys: {
      bandwidth: about("A size a second.", {
        type: ["integer", "string"],
        minimum: 1,
        ...like(`^\\s*${bytes}\\s*(/[Ss])?\\s*$`, "10KB/s"),
      }),
      slice: about("The reply arrives in pieces no larger than this size.", size),
      limit_bytes: about("The connection closes after this much of the reply.", size),
      slow_close: about("The reply's end comes this much later.", duration),
    },
    needs: either("bandwidth", "slice", "limit_bytes", "slow_close"),
  },
};

const faultKeys = {
  kind: about("What goes wrong.", word(mapValues(faultKinds, ({ meaning }) => meaning))),
  target: about("A dependency, a call (DEPENDENCY VERB PATH), or task.", pattern),
  after: about("Matching calls of the task that pass first. Default: 0.", integer(0)),
  count: about("How many calls are hit. Default: all, until the task ends.", integer(1)),
  for: about("How long the fault lasts. Default: until the task ends.", duration),
};

const fault = {
  type: "object",
  properties: faultKeys,
  required: ["kind", "target"],
  allOf: [
    notBoth("count", "for"),
    ...Object.entries(faultKinds).map(([kind, { keys, needs }]) => ({
      if: {
        properties: { kind: { type: "string", pattern: spellings([kind]) } },
        required: ["kind"],
      },
      then: map({ ...mapValues(faultKeys, () => ({})), ...keys }, undefined, needs),
    })),
  ],
};

const blastRadius = map(
  {
    max_tasks: about("A hard cap on the tasks that meet the fault.", integer(1)),
    duration: about("Then the fault lapses.", duration),
    max_concurrent: about("Treated tasks at once. Default: 1.", integer(1)),
    percent: about("The share of live tasks, 0 to 100. Default: canaries only.", {
      type: ["number", "string"],
      minimum: 0,
      maximum: 100,
      ...like(`^\\s*${number}([Ee][-+]?\\d+)?\\s*%?\\s*$`, "5 or 0.5%"),
    }),
    every: about("The schedule on which canaries are sent. Default: once.", duration),
    match: about(
      "Which live tasks may be treated.",
      map({ header: about("Headers that a live task must carry.", textMap) }, ["header"]),
    ),
    abort: about(
      "What stops the experiment early.",
      map({
        bad_tasks: about("How many bad tasks stop it. Default: 1.", integer(1)),
        command: about("A command whose non-zero exit stops it.", command),
      }),
    ),
    allow: about("What the gateway would otherwise refuse.", oneOrMany(ref("permission"))),
  },
  ["max_tasks", "duration"],
);

const experiment = map(
  {
    name: about("A name, unique whatever the letter case.", name),
    question: about("What you want to learn.", text),
    fault: about("What to break.", ref("fault")),
    faults: about("Several faults at once.", list(ref("fault"), { minItems: 1 })),
    task: about(
      "Each key replaces that of the file's task, whole; null removes it.",
      map(taskWith((schema) => ({ anyOf: [schema, { type: "null" }] }))),
    ),
    load: about(
      "Send many tasks, at a steady rate.",
      map(
        {
          rate: about("Tasks in a unit of time.", {
            type: "string",
            ...like(`^\\s*${number}([Ee][-+]?\\d+)?\\s*/\\s*(${unit}\\s*|${span})$`, "2/s or 30/min"),
          }),
          duration: about("For how long tasks are sent.", duration),
        },
        ["rate", "duration"],
      ),
    ),
    trials: about("How often it is run. Default: 1.", integer(1, 1000)),
    expect: about(
      "The verdicts that pass. Default: [recovered, degraded].",
      oneOrMany(ref("verdict"), { minItems: 1 }),
    ),
    blast_radius: about("Its bounds on a gateway.", blastRadius),
  },
  ["name", "question"],
  { allOf: [either("fault", "faults"), notBoth("fault", "faults")] },
);

const sections = {
  version: about("The version of this format.", {
    type: ["integer", "string"],
    minimum: 1,
    maximum: 1,
    pattern: "^1$",
    default: 1,
  }),
  extends: about("A file whose settings this one uses; this one then has only experiments.", text),
  variables: about("A .env file, for variables that the environment does not set.", text),
  services: about("Programs to start first and stop last.", list(service)),
  dependencies: about("What the agent calls, by name.", {
    type: "object",
    propertyNames: {
      pattern: `^(?!${anyCase("(task|agent)")}$)\\w[\\w.-]{0,99}$`,
      patternErrorMessage: "Use letters, digits, -, _ and .; task and agent are reserved.",
    },
    additionalProperties: dependency,
  }),
  agent: about(
    "How to start the agent.",
    map({ command: about("A shell line, or a list of arguments.", command), env }, ["command"]),
  ),
  task: about(
    "How a task is sent, and what counts as done.",
    map(
      taskWith((schema) => schema),
      undefined,
      { allOf: [notBoth("http", "queue")] },
    ),
  ),
  experiments: about("What to break, and what you want to learn.", list(experiment)),
  gateway: about(
    "Settings of squall serve.",
    map({
      otlp: about("The address at which root spans are received.", address),
      webhook: about("A URL for the gateway to notify.", url),
    }),
  ),
  $schema: about("Where an editor finds this schema, in a JSON file.", { doNotSuggest: true }),
};

const inherited = ["variables", "services", "dependencies", "agent", "task", "gateway"];

export default {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "squall",
  description: "What the agent calls, what a task is, and what to break.",
  ...map(sections),
  patternProperties: { "^x-": { description: "Anything: a home for YAML anchors." } },
  allOf: inherited.map((key) => notBoth("extends", key)),
  definitions: {
    ...values,
    ...taskParts,
    fault,
    mutation: word({
      "truncated-json": "The JSON is cut short.",
      "wrong-schema-version": "Its version is one that nobody knows.",
      empty: "It is empty.",
      "missing-field": "A field is left out.",
      "wrong-type": "A field has another type.",
      "invalid-utf8": "A text holds bytes that are not UTF-8.",
      "lone-surrogate": "A text holds half of a surrogate pair.",
      bom: "It starts with a byte order mark.",
      nul: "A text holds a NUL.",
      "odd-unicode": "A text holds valid but unusual characters.",
    }),
    verdict: word(
      {
        recovered: "The task was done, correctly and in time.",
        degraded: "It was slow, took its plan B, or failed and said so.",
        lost: "It ended undone, and nobody was told.",
        hung: "It had not ended by the deadline.",
        corrupted: "It left a wrong state, or claimed a success that was none.",
      },
      { variable: false },
    ),
    permission: word({
      "live-writes": "Faults that can cause a real double or wrong write for a live task.",
      "shared-credentials": "Faults on a credential that other tasks use too.",
    }),
  },
};
