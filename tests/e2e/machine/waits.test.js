// Skipping an agent's waits: what is skipped, and what must stay in real time.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { describe, it } from "node:test";

import { clientFile } from "../support/cells.js";
import { machines, tools } from "../support/machines.js";
import { redis } from "../support/redis.js";
import { careful, play, together } from "../support/scenario.js";
import { project, root, treated } from "../support/squall.js";
import { calendar, model, reply, serve } from "../support/upstreams.js";

const hang = { kind: "outage", target: "api", mode: "hang" };
const failsOnce = { kind: "outage", target: "api", mode: "error", count: 1 };

/** Python with `call(path)`, which returns the reply's body, or None if the call failed. */
const python = (code) => [
  "python3",
  "-c",
  `import os, sys, time, urllib.request
def call(path="/events", timeout=60):
    try: return urllib.request.urlopen(os.environ["API_URL"] + path, b"{}", timeout).read()
    except OSError: return None
${code}`,
];

async function stage(t, command, { fault = hang, task, api, dependencies, env } = {}) {
  const upstream = api ? await serve(t, api) : await calendar(t);
  return project(t, {
    dependencies: { api: { protocol: "http", upstream: upstream.url, env: "API_URL" }, ...dependencies },
    agent: { command, env },
    task: { deadline: "20m", settle: "50ms", aftermath: false, ...task },
    experiments: [{ name: "it", question: "Does it hold?", fault }],
  });
}

async function outcome(folder, ...flags) {
  const { experiments, output } = await folder.run(flags);
  const [task] = treated(experiments.it);
  assert.ok(task, output);
  return { ...experiments.it, output, seconds: task.duration_ms / 1000, skipped: task.skipped_ms / 1000 };
}

describe("ten minutes of waiting pass at once", together, () => {
  const waitsIn = (wait) => python(`if not call(timeout=20):\n    ${wait}\n    sys.exit("gave up")`);
  const agents = {
    "a socket's timeout": python(`sys.exit(0 if call(timeout=600) else "gave up")`),
    sleep: waitsIn("time.sleep(599)"),
    select: waitsIn("import select; select.select([], [], [], 599)"),
    "a lock": waitsIn("import threading; threading.Event().wait(599)"),
    asyncio: waitsIn("import asyncio; asyncio.run(asyncio.sleep(599))"),
    "the time of day": waitsIn("end = time.time() + 598.5\n    while time.time() < end: time.sleep(1)"),
    "a child's timeout": waitsIn("import subprocess; subprocess.run(['sleep', '599'])"),
    curl: `curl -sf -m 600 -d {} $API_URL/events || ! echo gave up`,
    "Node's timers": [
      process.execPath,
      "-e",
      `setTimeout(() => (console.error("gave up"), process.exit(1)), 600_000).unref();
       require("http").request(process.env.API_URL + "/events", { method: "POST" }, () => process.exit()).end();`,
    ],
    "a condition variable and a futex": () => {
      execFileSync("c++", ["-std=c++20", "-o", tools.path("waits"), clientFile("waits.cpp")]);
      return `curl -sf -m 20 -d {} $API_URL/events || ${tools.path("waits")}`;
    },
  };
  for (const [name, command] of Object.entries(agents))
    it(name, async (t) => {
      const got = await outcome(await stage(t, typeof command === "function" ? command() : command));
      assert.equal(got.verdict, "degraded", got.output);
      assert.ok(got.seconds > 598 && got.seconds < 660 && got.skipped > 560, got.output);
      assert.match(got.output, /skipped +\d+ min/);
    });

  for (const [name, on] of Object.entries(machines))
    it(name, async (t) => assert.ok((await outcome(on(await stage(t, agents.sleep)))).skipped > 560));
});

describe("a hung task", together, () => {
  it("is watched until the stock client gives up", async (t) => {
    const folder = await stage(t, [
      path.join(root, "build/python/clients/bin/python"),
      "-c",
      `import openai; openai.OpenAI(api_key="k").chat.completions.create(model="m", messages=[])`,
    ], {
      fault: { ...hang, target: "model" },
      task: { deadline: "5m" },
      dependencies: { model: { protocol: "openai", upstream: (await model(t)).url, env: "OPENAI_BASE_URL" } },
    });
    const got = await outcome(folder);
    assert.equal(got.verdict, "hung", got.output);
    assert.match(got.reason, /ended after 30 min/);
    const [{ attempts, gave_up, timeout_ms }] = got.timings.calls;
    assert.deepEqual([attempts, gave_up, Math.round(timeout_ms / 60_000)], [3, true, 10]);
  });

  it("makes few calls past its deadline", async (t) => {
    let reads = 0;
    const folder = await stage(t, python(`while call("/slots") and not call(): time.sleep(10)`), {
      api: (request, response) => ((reads += request.url === "/slots"), reply(response, 200, {})),
      fault: { ...failsOnce, target: "api POST /events", count: undefined },
      task: { deadline: "100s", reads: "api POST /slots" },
    });
    assert.equal((await outcome(folder)).verdict, "hung");
    assert.ok(reads >= 10 && reads < 30, `${reads}`);
  });

  // An alarm keeps these in real time.
  const inRealTime = { task: { deadline: "1m", real_time_deadline: "4s" } };
  it("is stopped at `real_time_deadline` if it retries with no pause", async (t) => {
    const agent = python("import signal; signal.alarm(99)\nwhile not call(): time.sleep(0.1)");
    const got = await outcome(await stage(t, agent, { ...inRealTime, fault: { ...failsOnce, count: undefined } }));
    assert.deepEqual([got.verdict, got.seconds < 30, got.skipped], ["hung", true, 0], got.output);
    assert.match(got.reason, /real_time_deadline/);
  });

  for (const [what, code, fault] of [
    ["a timeout that has yet to end", "call(timeout=6)", { ...hang, count: 1 }],
    ["its first pause", "call() or time.sleep(6)", failsOnce],
  ])
    it(`but not during ${what}`, async (t) => {
      const agent = python(`import signal; signal.alarm(99)\n${code} or call()`);
      const got = await outcome(await stage(t, agent, { ...inRealTime, fault }));
      assert.deepEqual([got.verdict, got.skipped], ["recovered", 0], got.output);
    });

  it("and explore's rerun outranks a first try that was stopped there", async (t) => {
    const agent = python("import signal; signal.alarm(99)\nif not call(timeout=6): sys.exit('gave up')");
    const folder = await stage(t, agent, { ...inRealTime, fault: hang });
    const { output } = await folder.squall(["explore", "--json", "found.json"]);
    const cells = JSON.parse(folder.read("found.json")).exploration.grid.flatMap((row) => row.cells);
    assert.equal(cells.find(({ fault }) => fault === "hang").state, "passed", output);
    assert.equal(output.match(/confirming \S*hang/g)?.length, 1, output);
  });

  it("but not during a tool call's timeout", async (t) => {
    const { url } = await serve(t, (_, response) => reply(response, 200, { jsonrpc: "2.0", id: 1, result: { content: [] } }));
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "get_slots" } });
    const command = `timeout 7 curl -sf --json '${body}' $TOOLS_URL || ! echo gave up`;
    const dependencies = { tools: { protocol: "mcp", upstream: url, env: "TOOLS_URL" } };
    const got = await outcome(await stage(t, command, { ...inRealTime, dependencies, fault: { ...hang, target: "tools" } }));
    assert.deepEqual([got.verdict, got.skipped], ["degraded", 0], got.output);
  });

  it("but not while it backs off", async (t) => {
    const agent = python(`import signal; signal.alarm(99)
for pause in (1, 2, 3, 0):
    if call(): sys.exit()
    time.sleep(pause)
sys.exit("gave up")`);
    const got = await outcome(await stage(t, agent, { ...inRealTime, fault: { ...failsOnce, count: 3 } }));
    assert.deepEqual([got.verdict, got.seconds > 6, got.skipped], ["recovered", true, 0], got.output);
  });
});

describe("real time is kept", together, () => {
  /** The agent would give up if its clock ran ahead of a server that takes this long. */
  const slowly = (response) => setTimeout(() => reply(response, 201, {}), 700);
  async function assertRecovers(folder, ...flags) {
    const got = await outcome(folder, ...flags);
    assert.equal(got.verdict, "recovered", got.output);
    return got;
  }

  it("while an upstream owes a reply", async (t) => {
    const agent = python(`sys.exit(0 if call() or call() else "gave up")`);
    await assertRecovers(await stage(t, agent, { fault: failsOnce, api: (_, response) => slowly(response) }));
  });

  it("while the agent polls for a job, though a fault fails one poll", async (t) => {
    let ready;
    function api({ url }, response) {
      if (url === "/jobs") ready = Date.now() + 2500;
      reply(response, 200, Date.now() >= ready);
    }
    const agent = python(`call("/jobs")
for _ in range(4):
    time.sleep(1)
    if call("/search") == b"true": sys.exit()
sys.exit("gave up")`);
    const fault = { ...failsOnce, target: "api POST /search", count: 2 };
    await assertRecovers(await stage(t, agent, { fault, api, task: { reads: "api POST /search" } }));
  });

  it("while it waits for a server that squall does not see", async (t) => {
    const other = await serve(t, (_, response) => slowly(response));
    const agent = python(`if not call():
    urllib.request.urlopen("${other.url}", timeout=30)
    call()`);
    await assertRecovers(await stage(t, agent, { fault: failsOnce }));
  });

  it("while a thread is at work", async (t) => {
    const agent = python(`import threading
def work():
    end = time.process_time() + 0.3
    while time.process_time() < end: pass
if not call():
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(300)
    sys.exit("gave up" if worker.is_alive() else 0 if call() else 1)`);
    await assertRecovers(await stage(t, agent, { fault: failsOnce }));
  });

  it("while a child has a clock of its own", async (t) => {
    const agent = python(`import subprocess
if not call():
    subprocess.run(["sleep", "0.7"], env={"PATH": os.environ["PATH"]}, timeout=300)
    call()`);
    await assertRecovers(await stage(t, agent, { fault: failsOnce }));
  });

  it("while it holds a lease", async (t) => {
    const jobs = { protocol: "redis", upstream: (await redis(t)).url, env: "JOBS_URL" };
    const agent = `lock() { redis-cli -u $JOBS_URL SET lock:$SQUALL_TASK 1 NX PX 800 | grep -q OK; }
      book() { curl -sf -d {} $API_URL/events; }
      lock && book || { sleep 1.2 && lock && book; } || ! echo gave up`;
    const row = { fault: failsOnce, dependencies: { jobs }, task: { ignore: "jobs SET" } };
    assert.equal((await assertRecovers(await stage(t, agent, row))).skipped, 0);
  });

  it("with --real-time, which gives the same verdict", async (t) => {
    const folder = await stage(t, python("call() or time.sleep(1.5) or call()"), { fault: failsOnce });
    assert.ok((await assertRecovers(folder)).skipped > 0);
    assert.equal((await assertRecovers(folder, "--real-time")).skipped, 0);
  });
});

it("a server that refuses the agent's moved clock gives no verdict", async (t) => {
  const api = ({ url }, response) =>
    reply(response, Math.abs(url.split("=")[1] - Date.now() / 1000) < 60 ? 201 : 403, {});
  const agent = python(`signed = lambda: call(f"/events?at={time.time()}")
sys.exit(0 if signed() or time.sleep(200) or signed() else "gave up")`);
  const got = await outcome(await stage(t, agent, { fault: failsOnce, api }));
  assert.equal(got.verdict, "inconclusive", got.output);
  assert.match(got.advice, /--real-time/);
});

it("a signal still ends a wait", async (t) => {
  const agent = python(`import signal
signal.signal(signal.SIGALRM, lambda *_: sys.exit("gave up"))
signal.alarm(3)
call()`);
  assert.equal((await outcome(await stage(t, agent))).verdict, "degraded");
});

describe("a service that retries a lost write long after its answer", together, () => {
  const row = { shape: "service", fault: { kind: "outage", target: "calendar POST /events", mode: "lost-reply", count: 1 } };
  it("is found out", (t) =>
    play(t, {
      ...{ ...row, task: { deadline: "5m" }, verdict: "corrupted", events: 2 },
      ...{ findings: ["duplicate-effect"], may: ["orphaned-work"] },
      agent: async ({ call, sleep }) => {
        const book = () => call("calendar POST /events");
        await book().catch(() => void sleep(90_000).then(book));
      },
    }));
  it("unless it does no such thing", (t) => play(t, { ...row, agent: careful, verdict: "recovered", events: 1 }));
});

describe("Python's last traceback", together, () => {
  const fault = { kind: "outage", target: "api", mode: "error" };
  const rows = {
    "is a crash if nothing caught it": ["call().decode()", "lost"],
    "is none if the agent logged it": [
      "import logging\ntry: call().decode()\nexcept Exception: logging.exception('gave up'); sys.exit(1)",
      "degraded",
    ],
    "is a crash in another layout too": [
      `sys.excepthook = lambda kind, error, _: print(f"+- Traceback (most recent call last) -+\\n{kind.__name__}: {error}", file=sys.stderr)
call().decode()`,
      "lost",
    ],
    "is a crash however long, and slow to print": [
      `def report(kind, error, _):
    end = time.time() + 3.5
    while time.time() < end: pass
    print("Traceback (most recent call last)\\n" + "| code |\\n" * 500 + f"{kind.__name__}: {error}", file=sys.stderr)
sys.excepthook = report
call().decode()`,
      "lost",
    ],
  };
  for (const [name, [code, verdict]] of Object.entries(rows))
    it(name, async (t) => {
      const got = await outcome(await stage(t, python(code), { fault }));
      assert.equal(got.verdict, verdict, got.output);
    });
});
