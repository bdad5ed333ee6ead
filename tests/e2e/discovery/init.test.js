// `squall init -- COMMAND`: the file that one run gives must be one that `squall run` can use.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { describe, it } from "node:test";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

import { site } from "../support/hosts.js";
import { accepts, freePort } from "../support/ports.js";
import { rabbitmq } from "../support/rabbitmq.js";
import { redis } from "../support/redis.js";
import { together } from "../support/scenario.js";
import { assertFitsSchema } from "../support/schemas.js";
import { binary, project, root } from "../support/squall.js";
import { auth, calendar, model, reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const python = path.join(root, "build/python/clients/bin/python");
const node = [process.execPath, "agent.mjs"];
const payload = '{"version": 1, "id": "{{task}}", "title": "Review"}';

function stage(t, files) {
  const folder = project(t, undefined, files);
  fs.symlinkSync(path.join(root, "node_modules"), folder.path("node_modules"));
  return folder;
}

async function init(folder, args, env) {
  const ended = await folder.squall(["init", ...args], { env });
  assert.equal(ended.code, 0, ended.output);
  const check = await folder.squall(["check"], { env });
  assert.equal(check.code, 0, check.output);
  assertFitsSchema(folder.read("squall.yaml"));
  return { ...ended, file: folder.read("squall.yaml") };
}

async function refused(folder, args, env, code = 3) {
  const ended = await folder.squall(["init", ...args], { env });
  assert.equal(ended.code, code, ended.output);
  assert.ok(!folder.has("squall.yaml"));
  return ended.stderr;
}

async function verdicts(folder, names, env) {
  const run = await folder.run(names, { env });
  for (const { verdict } of run.json.experiments)
    assert.notEqual(verdict, "inconclusive", run.output);
  return Object.fromEntries(run.json.experiments.map(({ name, verdict }) => [name, verdict]));
}

const protocols = (file) =>
  Object.fromEntries([...file.matchAll(/^ {2}(\S+):.*\n {4}protocol: (\w+)/gm)].map((x) => x.slice(1)));

const book = `async function book(text) {
  const task = JSON.parse(text);
  if (task.version !== 1) throw new Error("wrong version");
  const made = await fetch(process.env.CALENDAR_URL + "/events", { method: "POST", body: text });
  if (!made.ok) throw new Error("status " + made.status);
  return task;
}`;

describe("a process", together, () => {
  it("on GraphQL, whose variable holds the whole URL", async (t) => {
    const api = await serve(t, (_, response) => reply(response, 200, { data: {} }));
    const folder = stage(t, {
      "agent.mjs": `for (const query of ["{ tickets }", "mutation { add }"]) {
        const body = JSON.stringify({ query });
        await fetch(process.env.CRM_URL, { method: "POST", body }).catch(() => {
          console.log("gave up");
          process.exit(1);
        });
      }`,
    });
    const env = { CRM_URL: `${api.url}/graphql` };
    const { file } = await init(folder, ["--payload", payload, "--", ...node], env);
    assert.match(file, /# {3}crm POST \/ add: a write, once/);
    assert.equal((await verdicts(folder, ["crm-down"], env))["crm-down"], "degraded");
  });

  it("Node's openai, with a piped task: all four experiments run", async (t) => {
    const [llm, events, tokens] = [await model(t), await calendar(t), await auth(t)];
    const env = {
      OPENAI_BASE_URL: llm.url,
      OPENAI_API_KEY: "sk-only-for-this-test-0001",
      CALENDAR_URL: events.url,
      AUTH_URL: tokens.url,
      UNUSED_URL: "http://127.0.0.1:1",
      HOMEPAGE_URL: "http://127.0.0.1:2/",
      DATABASE_URL: "mysql://ann:database-password@127.0.0.1:3/db",
    };
    const folder = stage(t, {
      "agent.mjs": `import fs from "node:fs"; ${book}
        const { AUTH_URL, HOMEPAGE_URL, DATABASE_URL } = process.env;
        fs.appendFileSync("saw", HOMEPAGE_URL + " " + DATABASE_URL + "\\n");
        try {
          const text = fs.readFileSync(0, "utf8");
          if (JSON.parse(text).version !== 1) throw new Error("wrong version");
          const { default: OpenAI } = await import("openai");
          await fetch(AUTH_URL + "/token", { method: "POST", body: "grant_type=client_credentials" });
          await new OpenAI().chat.completions.create({ model: "m", messages: [] });
          console.log("booked", (await book(text)).id);
        } catch (error) { console.log("gave up:", error.message); process.exit(1); }`,
    });
    const line = `echo '${payload}' | "$0" init --no-workspace -- "$@"`;
    const first = await folder.start(["-c", line, binary, ...node], { env, program: "sh" }).ended;
    assert.equal(first.code, 0, first.output);
    assert.match(first.stdout, /UNUSED_URL: no call[^]*DATABASE_URL: left alone[^]*HOMEPAGE_URL: l/);

    const file = folder.read("squall.yaml");
    assert.deepEqual(protocols(file), { auth: "oauth", calendar: "http", model: "openai" });
    assert.match(file, /# {3}calendar POST \/events: a write[^]*# success: {output: "\^booked"}/);
    assert.doesNotMatch(file + first.output, /sk-only|database-password/);
    // Fewer than the ten mutations that it would try.
    folder.plan(file.replace("target: task", "target: task, mutations: truncated-json"));
    assert.deepEqual(await verdicts(folder, [], env), {
      "calendar-down": "degraded",
      "slow-model": "recovered",
      "corrupt-task": "recovered",
      "token-expires": "degraded",
    });
    const saw = new Set(folder.read("saw").trim().split("\n"));
    assert.deepEqual([...saw], [`${env.HOMEPAGE_URL} ${env.DATABASE_URL}`]);
  });

  for (const override of ["False", "True"]) {
    it(`Python, which loads .env itself (override=${override}) and has a host in its code`, async (t) => {
      const [hook, crm] = [await site(t, { tls: false }), await site(t)];
      const folder = stage(t, {
        ".env": `\ufeffexport NOTIFY_URL="${hook.url}/in/Zx81KqLm20?key=hook-secret-1" # why\r\n`,
        "agent.py": `import os, sys, dotenv, requests
dotenv.load_dotenv(encoding="utf-8-sig", override=${override})
try:
    requests.post("${crm.url}/tickets/41/notes", data=sys.argv[1]).raise_for_status()
    requests.post(os.environ["NOTIFY_URL"]).raise_for_status()
except requests.RequestException:
    sys.exit("gave up")`,
      });
      const env = { REQUESTS_CA_BUNDLE: crm.ca };
      const { file, output } = await init(folder, ["--", python, "agent.py", "${x} 'y'"], env);
      assert.doesNotMatch(file + output, /Zx81|hook-secret/);
      assert.match(file, /# {3}api POST \/tickets\/\*\/notes: /);
      assert.match(file, /# {3}notify POST \/: /);
      assert.equal(file.includes("env: NOTIFY_URL"), override === "False");
      assert.deepEqual(await verdicts(folder, ["notify-down"], env), { "notify-down": "degraded" });
      assert.ok(crm.requests.every(({ body }) => body === "${x} 'y'"));
      assert.deepEqual([...new Set(hook.lines())], ["POST /in/Zx81KqLm20?key=hook-secret-1"]);
    });
  }

  it("Anthropic, Gemini and MCP are told from their traffic", async (t) => {
    const answer = (_, response) => reply(response, 200, { content: [], candidates: [] });
    const [first, second] = await Promise.all([1, 2].map(() => site(t, { tls: false, answer })));
    const tools = await serve(t, async (request, response) => {
      const server = new McpServer({ name: "tools", version: "1" });
      const done = () => ({ content: [] });
      server.registerTool("weather", { annotations: { readOnlyHint: true } }, done);
      server.registerTool("create_event", {}, done);
      const transport = new StreamableHTTPServerTransport({});
      await server.connect(transport);
      await transport.handleRequest(request, response);
    });
    const folder = stage(t, {
      "agent.mjs": `import Anthropic from "@anthropic-ai/sdk";
        import { GoogleGenAI } from "@google/genai";
        import { Client } from "@modelcontextprotocol/sdk/client/index.js";
        import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
        const { A_URL, B_URL, TOOLS_URL } = process.env;
        await new Anthropic({ baseURL: A_URL, apiKey: "k" }).messages.create({ model: "m", max_tokens: 9, messages: [] });
        await new GoogleGenAI({ apiKey: "k", httpOptions: { baseUrl: B_URL } }).models.generateContent({ model: "m", contents: "x" });
        const client = new Client({ name: "agent", version: "1" });
        await client.connect(new StreamableHTTPClientTransport(new URL(TOOLS_URL)));
        for (const { name } of (await client.listTools()).tools) await client.callTool({ name });
        await client.close();`,
    });
    const env = { A_URL: first.url, B_URL: second.url, TOOLS_URL: `${tools.url}/rpc` };
    const { file, stdout } = await init(folder, ["--", ...node], env);
    assert.deepEqual(protocols(file), { a: "anthropic", b: "gemini", tools: "mcp" });
    assert.match(stdout, /It wrote: tools call create_event\.\n/);
  });

  it("a provider's variable is set where only its key was", async (t) => {
    const command = ["--", "echo $ANTHROPIC_BASE_URL ${OPENAI_BASE_URL:-unset}"];
    const said = await refused(stage(t), command, { ANTHROPIC_API_KEY: "k" });
    assert.match(said, /\| http:\/\/127.0.0.1:\d+ unset\n/);
  });

  it("a file in another folder still starts the agent in this one", async (t) => {
    const events = await calendar(t);
    const folder = stage(t, {
      ".env": `CALENDAR_URL=${events.url}`,
      "agent.sh": 'curl -sSf -d x "$CALENDAR_URL/events"',
      "chaos/.keep": "",
    });
    const made = await folder.squall(["init", "-f", "chaos/a.yaml", "--", "sh", "agent.sh"]);
    assert.equal(made.code, 0, made.output);
    const names = ["-f", "chaos/a.yaml", "calendar-down"];
    assert.deepEqual(await verdicts(folder, names), { "calendar-down": "degraded" });
  });
});

describe("an agent that waits for its task", together, () => {
  async function service(t) {
    const events = await calendar(t);
    const folder = stage(t, {
      "agent.mjs": `import http from "node:http"; import { text } from "node:stream/consumers"; ${book}
        http.createServer(async (request, response) => {
          if (request.url !== "/chat") return response.writeHead(404).end();
          book(await text(request)).then(() => response.end("booked"), () => response.writeHead(502).end("no"));
        }).listen(process.env.PORT, "127.0.0.1");`,
    });
    return { events, folder, env: { CALENDAR_URL: events.url, PORT: await freePort() } };
  }

  it("a service is found by its port, and stopped afterwards", async (t) => {
    const { events, folder, env } = await service(t);
    assert.match(await refused(folder, ["--payload", payload, "--", ...node], env), /404.*--url/);
    const { file } = await init(folder, ["--once", "--payload", payload, "--url", "/chat", "--", ...node], env);
    assert.ok(file.includes(`http: {url: "http://127.0.0.1:${env.PORT}/chat"}`), file);
    assert.equal(events.records.size, 1);
    assert.ok(!(await accepts(env.PORT)));
    assert.equal((await verdicts(folder, ["calendar-down"], env))["calendar-down"], "degraded");
  });

  it("with no payload it is sent nothing, and the file says what is missing", async (t) => {
    const { events, folder, env } = await service(t);
    const { file, stdout } = await init(folder, ["--", ...node], env);
    assert.match(stdout, /again with --payload TEXT --url PATH/);
    assert.match(file, /calendar: +# not seen in use/);
    assert.equal(events.requests.length, 0);
  });

  it("a worker on RabbitMQ", async (t) => {
    const [broker, events] = [await rabbitmq(), await calendar(t)];
    t.after(broker.stop);
    const folder = stage(t, {
      "agent.mjs": `import amqp from "amqplib"; ${book}
        const channel = await (await amqp.connect(process.env.JOBS_URL)).createChannel();
        await channel.assertQueue("tasks");
        channel.consume("tasks", (message) => book(String(message.content)).then(
          () => channel.ack(message),
          () => { console.log("gave up"); channel.reject(message, false); }));`,
    });
    const env = { JOBS_URL: broker.url, CALENDAR_URL: events.url };
    const { file } = await init(folder, ["--payload", payload, "--", ...node], env);
    assert.deepEqual(protocols(file), { calendar: "http", jobs: "amqp" });
    assert.doesNotMatch(file, /guest/);
    assert.equal((await verdicts(folder, ["calendar-down"], env))["calendar-down"], "degraded");
  });

  for (const waits of [true, false]) {
    it(`a worker that reclaims stranded tasks, and then ${waits ? "waits" : "polls"}`, async (t) => {
      const [jobs, events] = [await redis(t), await calendar(t)];
      const folder = stage(t, {
        "agent.mjs": `import Redis from "ioredis"; ${book}
          const redis = new Redis(process.env.REDIS_URL);
          const next = ["jobs", "jobs:held", "RIGHT", "LEFT"];
          while (await redis.lmove("jobs:held", "jobs", "LEFT", "RIGHT"));
          for (;;) {
            const task = await ${waits ? "redis.blmove(...next, 0)" : "redis.lmove(...next)"};
            if (task) await book(task).then(() => redis.lrem("jobs:held", 1, task));
            else await new Promise((resolve) => setTimeout(resolve, 50));
          }`,
      });
      const env = { REDIS_URL: jobs.url, CALENDAR_URL: events.url };
      const { file } = await init(folder, ["--once", "--payload", payload, "--", ...node], env);
      assert.match(file, /dependency: redis\n {4}name: jobs\n/);
    });
  }

  it("a worker on BullMQ needs its producer, whose message is no effect", async (t) => {
    const [jobs, events] = [await redis(t), await calendar(t)];
    const bull = `import { Queue, Worker } from "bullmq";
      const options = { connection: { url: process.env.REDIS_URL } };`;
    const folder = stage(t, {
      "agent.mjs": `${bull} ${book} new Worker("mail", ({ data }) => book(data), options);`,
      "send.mjs": `${bull} import fs from "node:fs";
        await new Queue("mail", options).add("send", fs.readFileSync(0, "utf8")); process.exit();`,
    });
    const env = { REDIS_URL: jobs.url, CALENDAR_URL: events.url };
    const args = ["--payload", payload, "--", ...node];
    assert.match(await refused(folder, args, env), /BullMQ.*--enqueue/);
    const { file, stdout } = await init(folder, ["--enqueue", "node send.mjs", ...args], env);
    assert.match(file, /name: mail\n {4}enqueue: node send.mjs\n/);
    assert.match(stdout, /It wrote: calendar POST \/events\.\n/);
  });

  it("the scheduler example is found to be a worker", async (t) => {
    const example = path.join(root, "examples/scheduler");
    const jobs = await redis(t, { password: "queue-password" });
    const folder = stage(t);
    const secrets = { SCHEDULER_SECRET: "scheduler-secret", CALENDAR_SECRET: "calendar-secret" };
    async function server(name, env) {
      const PORT = await freePort();
      const script = path.join(example, `servers/${name}.js`);
      folder.start([script], { program: process.execPath, env: { ...env, PORT } });
      await until(`${name} listens`, () => accepts(PORT));
      return `http://127.0.0.1:${PORT}`;
    }
    const AUTH_URL = await server("auth", secrets);
    const env = {
      AUTH_URL,
      CALENDAR_URL: await server("calendar", { AUTH_URL, CLIENT_SECRET: secrets.CALENDAR_SECRET }),
      OPENAI_BASE_URL: `${await server("scripted-model")}/v1`,
      REDIS_URL: jobs.url,
      CLIENT_SECRET: secrets.SCHEDULER_SECRET,
    };
    const task = payload.replace('"title"', '"minutes": 30, "attendees": ["a@example.com"], "title"');
    const command = [node[0], path.join(example, "hardened.js")];
    const { file, output } = await init(folder, ["--payload", task, "--", ...command], env);
    assert.doesNotMatch(file + output, /queue-password|scheduler-secret/);
    assert.match(file, /dependency: redis\n {4}name: tasks\n/);
    assert.match(file, /calendar POST \/events: a write[^]*calendar POST \/invitations: a write/);
    assert.ok((await jobs.client.llen("results")) >= 4, "the results of its runs are left alone");
    assert.equal((await verdicts(folder, ["calendar-down"], env))["calendar-down"], "degraded");
  });
});

describe("a conversation", together, () => {
  // Only its second turn calls the calendar, at an address that no variable names.
  const chatting = (calendarUrl) => `import http from "node:http";
    import { json } from "node:stream/consumers";
    async function answer({ thread, text }) {
      if (text === "Book it") await fetch("${calendarUrl}/events", { method: "POST", body: thread });
      else await fetch(process.env.SLOTS_URL + "/slots");
      return text === "Book it" ? "I booked it." : "Friday is free. Shall I take it?";
    }
    const reply = async (request, response) => response.end(await answer(await json(request)));
    if (process.env.PORT) http.createServer(reply).listen(process.env.PORT, "127.0.0.1");
    else console.log(await answer(await json(process.stdin)));`;
  const turns = ["Find a slot", "Book it"].flatMap((text) => ["--turn", JSON.stringify({ thread: "{{task}}", text })]);

  for (const shape of ["service", "command"])
    it(`with a ${shape} is watched through every turn`, async (t) => {
      const [slots, events] = [await calendar(t), await calendar(t)];
      const folder = stage(t, { "agent.mjs": chatting(events.url) });
      const env = { SLOTS_URL: slots.url, ...(shape === "service" && { PORT: `${await freePort()}` }) };
      const { file, output } = await init(folder, [...turns, "--", ...node], env);
      assert.match(file, /turns:.*\n +- .*Find a slot.*\n +- .*Book it/);
      assert.match(output, /It wrote: api POST \/events\./);
    });

  it("takes no --payload", async (t) => {
    const said = await refused(stage(t), [...turns, "--payload", payload, "--", ...node], {}, 2);
    assert.match(said, /--turn cannot go with --payload/);
  });
});

describe("a run that no file can be made of", together, () => {
  it("the agent fails with no fault", async (t) => {
    const env = { CRM_URL: `http://127.0.0.1:${await freePort()}`, CRM_KEY: "a-long-crm-key" };
    const said = await refused(stage(t), ["--", 'curl -sf "$CRM_URL" || ! echo "no: $CRM_KEY"'], env);
    assert.match(said, /fails with no fault: it exited with status 1/);
    assert.match(said, /\| no: \[redacted\][^]*could not reach 127.0.0.1:\d+ \(CRM_URL\)/);
  });

  it("it never exits, and goes past squall", async (t) => {
    const server = net.createServer((socket) => socket.on("error", () => {}));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const { port } = server.address();
    const command = ["bash", "-c", `exec 3<>/dev/tcp/127.0.0.1/${port}; sleep 100`];
    const said = await refused(stage(t), ["--timeout", "8s", "--", ...command]);
    assert.match(said, /still running after 8 s/);
    assert.ok(said.includes(`connected to 127.0.0.1:${port} without squall`), said);
  });

  it("it makes no call, and .env is a folder", async (t) => {
    const said = await refused(stage(t, { ".env/pyvenv.cfg": "" }), ["--", "true"]);
    assert.match(said, /made no call that squall can see/);
  });

  it("it is interrupted", async (t) => {
    const folder = stage(t);
    const { child, ended } = folder.start(["init", "--no-workspace", "--", "touch began; sleep 100"]);
    await until("the agent has begun", () => folder.has("began"));
    child.kill("SIGINT");
    assert.equal((await ended).code, 130);
    assert.ok(!folder.has("squall.yaml"));
  });

  it("bad usage is refused before the agent runs", async (t) => {
    const folder = stage(t, { "mine.yaml": "mine" });
    const touch = ["--", "touch", "ran"];
    for (const [args, message, code] of [
      [["-f", "mine.yaml", ...touch], /already exists/, 2],
      [["-f", "no/such.yaml", ...touch], /cannot write/, 3],
      [["--timeout", "soon", ...touch], /takes a duration/, 2],
      [["--url", "chat", ...touch], /needs a path/, 2],
      [["--route", "NONE", ...touch], /NONE holds no/, 2],
      [["--payload", "x"], /needs the agent's command/, 2],
      [["--", "no-such-agent"], /could not be started/, 2],
    ])
      assert.match(await refused(folder, args, {}, code), message);
    assert.ok(!folder.has("ran"));
    assert.equal(folder.read("mine.yaml"), "mine");
  });
});
