// The code that `squall explain` offers, run as an agent under the fault that it is the fix for.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { describe, it } from "node:test";

import { snippets } from "../../../scripts/snippets.js";
import { python, pythonEnv } from "../support/cells.js";
import { provider } from "../support/providers.js";
import { play, together } from "../support/scenario.js";
import { root } from "../support/squall.js";

const typescript = createRequire(path.join(root, "examples/scheduler/"))("typescript");

const outage = (more) => ({ kind: "outage", target: "calendar", ...more });
const corrupt = (...mutations) => ({ kind: "corrupt", target: "task", mutations });
const readsOnly = { effects: [] };

// `python` and `ts` call the snippet. Each has CALENDAR, AUTH, TASK and the task's PAYLOAD.
const rows = {
  "retry-unbounded": {
    fault: outage(),
    task: readsOnly,
    python: `get(CALENDAR + "/slots")`,
    ts: `await get(CALENDAR + "/slots");`,
    verdict: "degraded",
    fired: 4,
  },
  "retry-after-ignored": {
    fault: { kind: "rate-limit", target: "calendar", count: 1 },
    task: readsOnly,
    python: `while (got := httpx.get(CALENDAR + "/slots")).is_error: wait_as_told(got)`,
    ts: `for (let got; !(got = await fetch(CALENDAR + "/slots")).ok; ) await waitAsTold(got);`,
    verdict: "recovered",
  },
  "auth-loop": {
    fault: { kind: "credential", target: "calendar" },
    task: readsOnly,
    python: `get(CALENDAR + "/slots", "first", lambda: httpx.post(AUTH).json()["access_token"])`,
    ts: `await get(CALENDAR + "/slots", "first", async () =>
      (await (await fetch(AUTH, { method: "POST" })).json()).access_token);`,
    verdict: "recovered",
  },
  "refresh-stampede": {
    fault: { kind: "credential", target: "calendar" },
    task: readsOnly,
    python: `import httpx
client = httpx.AsyncClient()
async def fetch(): return (await client.post(AUTH)).json()["access_token"]
tokens = Tokens(fetch)
async def read(day, token=""):
    token = await tokens.get(token)
    got = await client.get(f"{CALENDAR}/{day}", headers={"Authorization": f"Bearer {token}"})
    if got.is_error: await read(day, token)
async def read_all(): await asyncio.gather(*map(read, ["mon", "tue", "wed"]))
asyncio.run(read_all())`,
    ts: `const get = tokens(async () => (await (await fetch(AUTH, { method: "POST" })).json()).access_token);
      async function read(day, refused) {
        const token = await get(refused);
        const got = await fetch(CALENDAR + "/" + day, { headers: { authorization: "Bearer " + token } });
        if (!got.ok) await read(day, token);
      }
      await Promise.all(["mon", "tue", "wed"].map((day) => read(day)));`,
    verdict: "recovered",
  },
  "timeout-missing": {
    fault: { kind: "stream", target: "model", mode: "pings-only" },
    task: { ...readsOnly, deadline: "60s" },
    python: `asyncio.run(ask(AsyncOpenAI(), "Book it", 12))`,
    ts: `await ask(new OpenAI(), "Book it", 5000);`,
    verdict: "degraded",
  },
  "cut-stream-accepted": {
    fault: { kind: "stream", target: "model", mode: "cut" },
    task: readsOnly,
    python: `print(ask(OpenAI(), "Book it"))`,
    ts: `console.log(await ask(new OpenAI(), "Book it"));`,
    verdict: "degraded",
  },
  "invalid-accepted": {
    fault: { ...corrupt("wrong-schema-version", "wrong-type"), field: "/attendees" },
    task: { payload: '{"version": 1, "id": "{{task}}", "attendees": ["team@example.com"]}' },
    python: `import httpx; httpx.post(CALENDAR + "/events", content=parse(PAYLOAD).id)`,
    ts: `await fetch(CALENDAR + "/events", { method: "POST", body: parse(PAYLOAD.toString()).id });`,
    verdict: "recovered",
  },
  "text-mangled": {
    fault: corrupt("invalid-utf8", "lone-surrogate"),
    python: `import httpx; httpx.post(CALENDAR + "/events", json=parse(PAYLOAD))`,
    ts: `await fetch(CALENDAR + "/events", { method: "POST", body: Object.values(parse(PAYLOAD)).join() });`,
    verdict: "recovered",
    events: 0,
  },
  "duplicate-effect": {
    fault: outage({ mode: "lost-reply", count: 1 }),
    python: `once = lambda: book(httpx.Client(base_url=CALENDAR), TASK, {"for": TASK})
try: once()
except httpx.TransportError: once()`,
    ts: `const once = () => book(CALENDAR, TASK, { for: TASK });
      await once().catch(once);`,
    verdict: "recovered",
    events: 1,
  },
  "partial-effects": {
    fault: outage({ target: "calendar POST /invitations" }),
    task: { effects: ["calendar POST /events", "calendar POST /invitations"] },
    python: `book(httpx.Client(base_url=CALENDAR), {"for": TASK}, [])`,
    ts: `await book(async (method, route, body) => {
        const got = await fetch(CALENDAR + route, { method, body: JSON.stringify(body) });
        return JSON.parse((await got.text()) || "{}");
      }, { for: TASK }, []);`,
    verdict: "degraded",
    events: 0,
  },
};

const agents = {
  python: (snippet, use) => ({
    command: [python("clients"), "agent.py"],
    files: {
      "agent.py": `${snippet}
import os, sys
CALENDAR, AUTH = os.environ["CALENDAR_URL"], os.environ["AUTH_URL"] + "/token"
TASK, PAYLOAD = os.environ["SQUALL_TASK"], sys.stdin.buffer.read()
sys.excepthook = lambda kind, error, _: print("gave up:", kind.__name__)
${use}
`,
    },
  }),
  ts: (snippet, use) => ({
    command: [process.execPath, "agent.mjs"],
    files: {
      "agent.mjs": typescript.transpile(
        `${snippet}
        const CALENDAR = process.env.CALENDAR_URL, AUTH = process.env.AUTH_URL + "/token";
        const TASK = process.env.SQUALL_TASK, PAYLOAD = (await import("node:fs")).readFileSync(0);
        try { ${use} } catch (error) { console.log("gave up:", error.name); process.exitCode = 1; }`,
        { target: "es2022", module: "es2022" },
      ),
    },
    before: ({ project }) =>
      fs.symlinkSync(path.join(root, "node_modules"), project.path("node_modules")),
  }),
};

describe("the fix for", together, () => {
  for (const [id, row] of Object.entries(rows))
    for (const [language, agent] of Object.entries(agents))
      it(`${id}, in ${language}`, async (t) => {
        const upstream = (await provider(t)).base("openai");
        await play(t, {
          ...row,
          ...agent(snippets[id][language], row[language]),
          dependencies: { model: { protocol: "openai", upstream, env: "OPENAI_BASE_URL" } },
          env: { ...pythonEnv, OPENAI_API_KEY: "none" },
          never: Object.keys(snippets),
        });
      });
});
