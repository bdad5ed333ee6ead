// Secrets are planted wherever a user may have one, and an agent prints them all. None may be in
// anything that squall then writes, prints, serves or sends.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";

import Redis from "ioredis";

import { commons, crawl, onEngines } from "../support/commons.js";
import { address, experiment, gateway, send, site, trial } from "../support/gateway.js";
import { accepts, freePort } from "../support/ports.js";
import { redis } from "../support/redis.js";
import { binary, project, root, treated } from "../support/squall.js";
import { model, reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

// No secret has the shape of a well-known one, and most need escaping.
const planted = new Map();
function plant(name, awkward = '/+"') {
  const digits = createHash("sha256").update(name).digest("hex");
  planted.set(name, `${digits.slice(0, 14)}${awkward}${digits.slice(14, 28)}`);
  return planted.get(name);
}

const shapes = {
  hex: (bytes) => bytes.toString("hex"),
  uuid: (bytes) => bytes.toString("hex", 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
  base64url: (bytes) => `x${bytes.toString("base64url")}`,
  base62: (bytes) => bytes.toString("base64").replace(/\W/g, "").slice(0, 20),
  base32: (bytes) => bytes.toString("base64").replace(/\W/g, "").toUpperCase(),
  letters: (bytes) => String.fromCharCode(...bytes.map((byte) => 97 + (byte % 26))),
  digits: (bytes) => `4${bytes.map((byte) => byte % 10).join("")}`.slice(0, 16),
};
function generate(shape, name = shape) {
  planted.set(name, shapes[shape](createHash("sha256").update(name).digest()));
  return planted.get(name);
}

/** The names of the secrets of which `bytes` holds ten characters in a row, bare or in base64. */
function leaksIn(bytes) {
  const forms = (piece) => [
    piece,
    ...[0, 1, 2].map((skip) =>
      Buffer.from(piece.slice(skip, skip + 9))
        .toString("base64")
        .slice(0, 10),
    ),
  ];
  const tens = (secret) => [...secret.matchAll(/(?=(\w{10}))/g)].map(([, piece]) => piece);
  return [...planted]
    .filter(([, secret]) =>
      tens(secret)
        .flatMap(forms)
        .some((form) => bytes.includes(form)),
    )
    .map(([name]) => name);
}

function filesUnder(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(name) : [name];
  });
}

/** `texts` is {what: text}. Of the folder, only the `inputs` may hold a secret. */
function assertNoLeak(texts, { folder }, inputs) {
  const all = { ...texts };
  for (const file of filesUnder(folder))
    all[path.relative(folder, file)] = fs.readFileSync(file, "latin1");
  for (const input of inputs) assert.notDeepEqual(leaksIn(all[input]), [], input);
  const leaks = Object.entries(all)
    .filter(([what]) => !inputs.includes(what))
    .map(([what, bytes]) => `${what}: ${leaksIn(bytes).join(", ")}`);
  assert.deepEqual(
    leaks.filter((line) => !line.endsWith(": ")),
    [],
  );
}

const inUrl = (name) => encodeURIComponent(plant(name));
const inputs = [".env", "own.json", "notes.jsonl"];
const agent = [process.execPath, path.join(root, "tests/e2e/agents/leaky.js")];
const careless = [process.execPath, path.join(root, "tests/e2e/agents/careless.js")];

async function world(t) {
  const api = await serve(t, (request, response) => {
    response.setHeader("set-cookie", `sid=${plant("set-cookie", "-")}; HttpOnly`);
    const data = { session_token: plant("reply"), note: plant("reply's text") };
    request.resume().on("end", () => reply(response, 200, { access_token: plant("issued"), data }));
  });
  const cache = await redis(t, { password: plant("redis", "-") });
  const own = Object.fromEntries(
    ["basic", "form", "query", "header", "body", "prompt", "title"].map((name) => [
      name,
      plant(name),
    ]),
  );
  const files = {
    "own.json": JSON.stringify({ ...own, cookie: plant("cookie", "/+") }),
    ".env": `FILE_TOKEN='${plant(".env")}'\nUNNAMED_PASSWORD='${plant(".env, unnamed")}'\n`,
  };
  const env = {
    OWN_FILE: "own.json",
    NOTES_FILE: "notes.jsonl",
    AUTH_URL: `http://localhost:${api.port}`,
    CALENDAR_URL: `http://me:${inUrl("userinfo")}@127.0.0.1:${api.port}`,
    MODEL_URL: (await model(t)).url,
    CACHE_URL: cache.url,
    MODEL_API_KEY: plant("variable"),
    PATH_TOKEN: plant("path"),
    SIGNING_KEY: `-----BEGIN KEY-----\n${plant("first line")}\n${plant("second line")}\n-----END KEY-----`,
    SQUALL_TOKEN: plant("SQUALL_TOKEN", "-"),
    SQUALL_ADMIN_TOKEN: plant("SQUALL_ADMIN_TOKEN", "-"),
  };
  // Nothing listens at these, and nothing calls them.
  const nowhere = await address();
  const unused = {
    BROKER_URL: `amqp://me:${inUrl("amqp")}@${nowhere}`,
    SEARCH_URL: `http://${nowhere}/?key=${inUrl("URL's query")}`,
    ERRORS_DSN: `http://${plant("URL's user", "-")}@${nowhere}/1`,
    CHAT_WEBHOOK_URL: `http://${nowhere}/hooks/${plant("webhook's path", "-")}`,
  };
  const upstream = (protocol, name) => ({ protocol, upstream: `\${${name}}`, env: name });
  const dependencies = {
    auth: upstream("oauth", "AUTH_URL"),
    model: upstream("openai", "MODEL_URL"),
    calendar: upstream("http", "CALENDAR_URL"),
    cache: upstream("redis", "CACHE_URL"),
    broker: upstream("amqp", "BROKER_URL"),
  };
  return { files, env: { ...env, ...unused }, dependencies };
}

/** Runs commands in the project, and keeps all that they print. */
function transcript(here, env) {
  const printed = {};
  async function exits(code, args, more) {
    const ended = await here.squall(args, { env: { ...env, ...more } });
    assert.equal(ended.code, code, ended.output);
    printed[`${Object.keys(printed).length}: squall ${args[0]}`] = ended.output;
    return ended;
  }
  return { printed, exits };
}

const reports = (name) =>
  ["json", "junit", "markdown", "html"].flatMap((x) => [`--${x}`, `${name}.${x}`]);

function assertHasNoTokenOfSqualls(notes) {
  const names = Object.keys(JSON.parse(notes.split("\n")[0]));
  assert.deepEqual(
    names.filter((name) => /^SQUALL_(\w*TOKEN|LEDGER)$/.test(name)),
    [],
  );
}

describe("no planted secret", { concurrency: 2 }, () => {
  it("escapes the search itself", () => {
    const secret = plant("sample");
    const encoded = ["", "a", "ab"].map((before) =>
      Buffer.from(before + secret).toString("base64"),
    );
    for (const form of [secret.slice(-10), encodeURIComponent(secret), ...encoded])
      assert.deepEqual(leaksIn(`<${form}>`), ["sample"]);
  });

  onEngines(
    "is in a run, its reports, the ledger or the commons",
    async (t, engine) => {
      const { files, env, dependencies } = await world(t);
      const plan = {
        variables: ".env",
        dependencies,
        agent: { command: agent, env: { A_SECRET: plant("file"), B_SECRET: "${FILE_TOKEN}" } },
        task: {
          payload: { password: plant("payload") },
          settle: "20ms",
          effects: ["calendar POST /events/*"],
          reset: `true --password ${plant("command", "-")}`,
          verify: 'echo "no $MODEL_API_KEY"; test "$(wc -l < notes.jsonl)" = 1',
        },
        experiments: [
          {
            name: "it",
            question: "Does it hold?",
            fault: { kind: "outage", target: "calendar POST /events/*" },
          },
        ],
      };
      const here = project(t, plan, files);
      const { printed, exits } = transcript(here, { ...env, SQUALL_LEDGER: ".squall/ledger.db" });
      await exits(0, ["check"]);
      await exits(1, ["run", ...reports("run")]);
      assertHasNoTokenOfSqualls(here.read("notes.jsonl"));
      const { history } = JSON.parse(here.read("run.json"));
      for (const spelling of ["plain", "percent", "twice", "json", "nested", "basic", "base64url"])
        assert.match(here.read(history), RegExp(`~ ${spelling} \\S*\\[redacted\\]`));
      assert.match(here.read("run.html"), /could not book with \[redacted\]/);
      await exits(1, ["judge", history, ...reports("again")]);
      await exits(0, ["accept", "it", "--by", "ada", "--reason", "Later", "--until", "2999-01-01"]);
      await exits(0, ["status", "--json", "status.json"]);
      await exits(0, ["report", "--out", "site"]);

      const shared = await commons(t, engine);
      const token = await shared.token("publish,read");
      planted.set("the commons' token", token.split("_")[2]);
      await exits(0, ["publish", "--to", shared.url], { SQUALL_TOKEN: token });
      const pages = await crawl(shared, token);
      assert.match(Object.values(pages).join(), /could not book/);
      assertNoLeak({ ...printed, ...pages }, here, [...inputs, "squall.yaml"]);
      assertNoLeak({}, shared.here, []);
    },
    ["SQLite"],
  );

  it("is in what init drafts, or what explore finds", async (t) => {
    const { files, env } = await world(t);
    const here = project(t, undefined, files);
    const { printed, exits } = transcript(here, env);
    await exits(0, ["init", "--no-workspace", "--payload", "Review", "--", ...agent, env.MODEL_API_KEY]);
    assertHasNoTokenOfSqualls(here.read("notes.jsonl"));
    await exits(1, [
      "explore",
      "--max-writes",
      "30",
      "--jobs",
      "1",
      "--write",
      "found.yaml",
      ...reports("explored"),
    ]);
    assert.match(here.read("explored.json"), /\[redacted\]/);
    assertNoLeak(printed, here, inputs);
  });

  trial("is in the gateway's log, metrics, webhook, admin API or record", async (t) => {
    const { files, env, dependencies } = await world(t);
    const posted = [];
    const hook = await serve(t, async (request, response) => {
      posted.push(await text(request));
      response.writeHead(500).end();
    });
    const port = await freePort();
    const headers = { authorization: `Bearer ${plant("task's header", "-")}` };
    const fault = { kind: "outage", target: "calendar POST /events/*", mode: "error" };
    const abort = { command: 'env > abort.txt; echo "$MODEL_API_KEY"; test ! -e stop' };
    const plan = {
      dependencies,
      task: {
        http: { url: `http://127.0.0.1:${port}/?token=${inUrl("task's URL")}`, headers },
        settle: "20ms",
        effects: ["calendar POST /events/*"],
      },
      gateway: { webhook: `${hook.url}/hooks/${plant("gateway's webhook", "-")}` },
      experiments: [experiment({ fault, radius: { abort, every: "1s" } })],
    };
    const g = await site(t, plan, { env, files });
    await g.start();
    const through = {
      AUTH_URL: g.at.auth,
      MODEL_URL: `${g.at.model}/v1`,
      CALENDAR_URL: g.at.calendar,
    };
    const urls = Object.entries(through).map(([name, at]) => [name, `http://${at}`]);
    const own = { ...env, ...Object.fromEntries(urls), PORT: `${port}` };
    g.folder.start(agent.slice(1), { program: agent[0], env: own });
    await until("the agent listens", () => accepts(port));

    const { printed, exits } = transcript(g.folder, env);
    await exits(0, ["arm", "it", "--dry-run", "--admin", g.admin]);
    await g.arm();
    await until("a treated canary has failed", async () => (await g.armed())[0]?.treated > 1);
    printed.status = (await g.api("GET", "/v1/status")).body;
    printed.command = (await g.squall("status")).output;
    g.folder.write("stop", "");
    const result = await g.result();
    assert.match(result.stopped_by, /abort.command .*\[redacted\]/);
    assert.doesNotMatch(g.folder.read("abort.txt"), /SQUALL_\w*TOKEN/);
    printed.metrics = (await send(`http://${g.admin}/metrics`)).body;
    await g.served.logged("webhook-failed", 2);
    await g.served.stop();
    const sent = { log: g.served.stderr(), webhook: posted.join(), result: JSON.stringify(result) };
    assertNoLeak({ ...printed, ...sent }, g.folder, [...inputs, "squall.yaml", "abort.txt"]);
  });

  it("is kept for want of a telling name", async (t) => {
    const api = await serve(t, (request, response) => reply(response, 200, {}));
    const cache = await redis(t);
    const own = Object.fromEntries(Object.keys(shapes).map((shape) => [shape, generate(shape)]));
    const env = {
      TENANT: generate("base62", "an innocent variable"),
      LOGIN: plant("a variable with punctuation", "#!"),
      API: `${api.url}/t/${generate("hex", "upstream's path")}?k=${generate("base62", "upstream's query")}`,
      CACHE: cache.url,
    };
    const command = [...careless, generate("base64url", "an argument"), "--pin", "open-sesame"];
    const files = { "own.json": JSON.stringify(own) };
    const effects = [`api POST /reset/${own.base62}`];
    const fault = { kind: "outage", target: "api GET /confirm/*", mode: "error" };
    const plan = {
      dependencies: {
        api: { protocol: "http", upstream: "${API}", env: "API" },
        cache: { protocol: "redis", upstream: "${CACHE}", env: "CACHE" },
        tools: { protocol: "mcp", command: ["true", generate("base32", "a server's argument")], env: "TOOLS" },
      },
      agent: { command },
      task: { settle: "20ms", effects, failure: { call: "api POST /failed/*" } },
      experiments: [{ name: "it", question: "Does it hold?", fault }],
    };
    const here = project(t, plan, files);
    const { printed, exits } = transcript(here, env);
    await exits(0, ["check"]);
    await exits(0, ["run", ...reports("run")]);
    await exits(0, ["report", "--out", "site"]);
    const history = here.read(JSON.parse(here.read("run.json")).history);
    for (const readable of [
      '"path":"/reset/*"',
      '"path":"session:*"',
      "api POST /failed/*",
      "gpt-4o-2024-08-06 on node v22.11.0 said ECONNREFUSED",
    ])
      assert.ok(history.includes(readable), readable);
    assert.doesNotMatch(history, /sesame/);
    assertNoLeak(printed, here, ["squall.yaml", "own.json"]);

    const fresh = project(t, undefined, files);
    const drafting = transcript(fresh, env);
    await drafting.exits(0, ["init", "--route", "API", "--", ...command, env.TENANT]);
    assert.match(fresh.read("squall.yaml"), /POST \/reset\/\*/);
    assert.doesNotMatch(fresh.read("squall.yaml"), /sesame/);
    assertNoLeak(drafting.printed, fresh, ["own.json"]);
  });

  it("is needed to tell calls apart", async (t) => {
    const api = await serve(t, (request, response) => reply(response, 200, {}));
    const [mine, other] = [generate("hex", "one user"), generate("hex", "another")];
    const curl = (verb, path) => `curl -fsS -X ${verb} "$API${path}"`;
    for (const [undone, code] of [
      [mine, 0],
      [other, 1],
    ]) {
      const book = curl("POST", `/users/${mine}/events`);
      const again = `${curl("DELETE", `/users/${undone}/events/1`)}; ${book}`;
      const here = project(t, {
        dependencies: { api: { protocol: "http", upstream: api.url, env: "API" } },
        agent: { command: `${book}; ${curl("GET", "/slots")} || { ${again}; }; echo booked` },
        task: { settle: "20ms", effects: ["api POST /users/*/events"], success: { output: "booked" } },
        experiments: [
          { name: "it", question: "Does it hold?", fault: { kind: "outage", target: "api GET" } },
        ],
      });
      const { printed, exits } = transcript(here, {});
      await exits(code, ["run"]);
      assertNoLeak(printed, here, ["squall.yaml"]);
    }
  });

  trial("of a live user's is kept, not even a plain word", async (t) => {
    const user = { key: "wilhelmina@example.org", name: "wilhelmina", token: generate("base62", "reset") };
    const posted = [];
    const hook = await serve(t, async (request, response) => {
      posted.push(await text(request));
      response.end();
    });
    const api = await serve(t, (request, response) => reply(response, 200, { id: user.name }));
    const cache = await redis(t);
    const [entry, listen, cacheListen] = [await address(), await address(), await address()];
    const agent = await serve(t, async (request, response) => {
      const headers = { "x-squall-task": request.resume().headers["x-squall-task"] };
      const call = (method, path) => send(`http://${listen}${path}`, { method, headers, body: "" });
      const client = new Redis(`redis://${cacheListen}`);
      await client.set(`cart:${user.name}`, user.key);
      await client.eval(`return {err = "${user.name} failed"}`, 1, user.name, user.key).catch(() => {});
      client.disconnect();
      await call("GET", `/${user.name}/search/divorce-lawyer?for=${user.name}`);
      await call("POST", `/reset/${user.token}/${user.key}`);
      await call("POST", `/haberdashery/${user.name}`);
      reply(response, 200, { said: `error: sorry, ${user.name}` });
    });
    const fault = { kind: "outage", target: `api POST /reset/*/${user.name.slice(0, 3)}*`, mode: "error" };
    const g = await gateway(t, {
      dependencies: {
        api: { protocol: "http", upstream: api.url, listen },
        cache: { protocol: "redis", upstream: cache.url, listen: cacheListen },
      },
      task: {
        http: { url: agent.url, listen: entry },
        settle: "20ms",
        effects: ["api POST /reset/*", "cache SET *"],
        success: { call: "api POST /haberdashery/*" },
      },
      gateway: { webhook: hook.url },
      experiments: [experiment({ fault, radius: { percent: 100, max_tasks: 1 } })],
    });
    await g.arm();
    const headers = { "x-squall-task": user.key };
    await send(`http://${entry}/${user.name}`, { method: "POST", headers, body: user.name });
    const result = await g.recorded();
    const [task] = treated(result);
    assert.equal(task.verdict, "corrupted");
    assert.deepEqual(
      task.marks.filter(({ kind }) => kind === "call").map(({ what }) => what),
      ["SET cart:*", "EVAL *", "GET /*/search/*", "POST /reset/*/*", "POST /haberdashery/*"],
    );

    const { printed, exits } = transcript(g.folder, {});
    await exits(0, ["report", "--out", "site"]);
    printed.metrics = (await send(`http://${g.admin}/metrics`)).body;
    printed.status = (await g.api("GET", "/v1/status")).body;
    await until("the webhook is called", () => posted.length > 0);
    await g.served.stop();
    Object.assign(printed, { log: g.served.stderr(), posted: posted.join(), result: JSON.stringify(result) });
    for (const file of filesUnder(g.folder.folder)) printed[file] = fs.readFileSync(file, "latin1");
    const unsalted = createHash("sha256").update(user.key).digest("hex").slice(0, 12);
    for (const [what, bytes] of Object.entries(printed))
      assert.doesNotMatch(bytes, RegExp(`wilhelmina|divorce|${unsalted}`), what);
    assertNoLeak(printed, g.folder, []);

    // Whoever has the key can still find its task, after a restart too.
    await g.start();
    assert.equal((await g.squall("lookup", user.key)).stdout, `${task.id} ${user.key}\n`);
    const lines = `printf 'bob\\n%s\\n' "$1" | "$0" lookup - --admin ${g.admin}`;
    const found = await g.folder.start(["-c", lines, binary, user.key], { program: "sh" }).ended;
    assert.match(found.stdout, RegExp(`^(?!${task.id})key-\\w{12} bob\n${task.id} `));
    assert.equal((await send(`http://${g.admin}/v1/task-ids`, { method: "POST" })).status, 401);
    const tooMany = JSON.stringify({ keys: Array(1001).fill("k") });
    assert.equal((await g.api("POST", "/v1/task-ids", tooMany)).status, 400);
  });

  it("is in an error", async (t) => {
    const secret = plant("in an error", "-");
    const nowhere = await address();
    const here = project(t);
    const { printed, exits } = transcript(here, { A_TOKEN: secret });
    const fine = {
      dependencies: {
        tool: { protocol: "http", upstream: `http://me:${secret}@${nowhere}`, env: "A" },
      },
      agent: { command: "true" },
      experiments: [experiment()],
    };
    const tool = (more) => ({ dependencies: { tool: { ...fine.dependencies.tool, ...more } } });
    for (const [code, more] of [
      [2, tool({ upstream: `ftp://me:${secret}@${nowhere}` })],
      [2, tool({ upstream: `http://me:${secret}@no such host/?api_key=${secret}` })],
      [2, tool({ upstream: "${A_TOKEN}" })],
      [2, tool({ protocol: "${A_TOKEN}" })],
      [2, { task: { deadline: "${A_TOKEN}" } }],
      [2, { task: { success: { output: "(${A_TOKEN}" } } }],
      [2, { agent: { command: "true", env: { API_KEY: [secret] } } }],
      [2, { agent: { command: "true", api_key: secret } }],
      [3, { agent: { command: ["${A_TOKEN}"] } }],
      [3, { agent: { command: 'curl --silent --show-error --fail "$A/$A_TOKEN"' } }],
      [3, { task: { reset: "echo ${A_TOKEN}; false" } }],
      [3, { task: { http: { url: `http://${nowhere}/?token=${secret}` } } }],
      [3, { services: [{ command: `echo --token ${secret} $A_TOKEN; false`, ready: nowhere }] }],
    ]) {
      here.write("squall.yaml", JSON.stringify({ ...fine, ...more }));
      await exits(code, ["run"]);
    }
    here.plan(fine);
    await exits(3, ["status", "--ledger", `postgresql://me:${secret}@${nowhere}/x`]);
    await exits(2, ["status"], { SQUALL_LEDGER: `mysql://me:${secret}@${nowhere}/x` });
    await exits(2, ["status"], { SQUALL_LEDGER: `postgresql://me:${secret}%zz@${nowhere}/x` });
    await exits(3, ["halt", "--admin", nowhere], { SQUALL_ADMIN_TOKEN: secret });
    await exits(2, ["halt", "--admin", nowhere], { SQUALL_ADMIN_TOKEN: `${secret} x` });
    await exits(2, ["publish", "--to", `ftp://me:${secret}@${nowhere}`], { SQUALL_TOKEN: secret });
    await exits(3, ["publish", "--to", `http://${nowhere}`], { SQUALL_TOKEN: secret });
    assertNoLeak(printed, here, ["squall.yaml"]);
  });
});
