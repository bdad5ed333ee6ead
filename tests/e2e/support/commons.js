// `squall commons` on a free port, with its ledger in SQLite or PostgreSQL.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";

import { address, send } from "./gateway.js";
import { postgres } from "./postgres.js";
import { project, root } from "./squall.js";
import { calendar } from "./upstreams.js";
import { until } from "./wait.js";

const fixture = (name) => fs.readFileSync(path.join(root, "tests/fixtures/format-1", name), "utf8");

/** Runs `body(t, engine)` on each engine. Its servers must then stop cleanly. */
export function onEngines(name, body, engines = ["SQLite", "PostgreSQL"]) {
  for (const engine of engines) {
    it(`${name} (${engine})`, { timeout: 140_000 }, async (t) => {
      t.servers = [];
      await body(t, engine);
      for (const server of t.servers) await server.stop();
    });
  }
}

/** A folder with a ledger of its own, and the means to serve and use its commons. */
export async function ledger(t, engine) {
  const here = project(t);
  const database = engine === "PostgreSQL" ? await postgres(t) : null;
  const location = database?.url ?? here.path(".squall/ledger.db");
  const env = { SQUALL_LEDGER: database?.url ?? "" };
  const listen = await address();
  const url = `http://${listen}`;
  const self = {
    ...{ here, database, location, url },

    async exits(code, ...args) {
      const ended = await here.squall(args, { env });
      assert.equal(ended.code, code, ended.output);
      return ended;
    },

    /** A new token for "ada", unless the flags name an agent. */
    async token(scopes, projects = "shop", ...flags) {
      const holder = flags.includes("--agent") ? [] : ["--person", "ada"];
      const args = ["create", "--scope", scopes, "--project", projects, ...holder, ...flags];
      return (await self.exits(0, "token", ...args)).stdout.trim();
    },

    async start(...flags) {
      const { child, ended } = here.start(["commons", "--listen", listen, ...flags], { env });
      await until("the commons answers", async () => {
        if (child.exitCode !== null) assert.fail((await ended).output);
        return (await self.get("/healthz").catch(() => null))?.status === 200;
      });
      self.kill = () => (child.kill("SIGKILL"), ended);
      async function stop() {
        if (child.killed) return;
        child.kill("SIGTERM");
        const { code, output } = await ended;
        assert.equal(code, 0, output);
        assert.doesNotMatch(output, /request-failed|squall_\w{12}_/);
      }
      t.servers.push({ stop });
      return self;
    },

    async ask(method, route, token, body, more) {
      const headers = { ...(token && { authorization: `Bearer ${token}` }), ...more };
      const text = typeof body === "object" ? JSON.stringify(body) : body;
      const got = await send(url + route, { method, headers, body: text });
      const isJson = got.headers["content-type"] === "application/json" && method !== "HEAD";
      return { ...got, json: isJson && JSON.parse(got.body) };
    },
    get: (route, token) => self.ask("GET", route, token),
    async post(route, token, body, status = 201) {
      const got = await self.ask("POST", route, token, body);
      assert.equal(got.status, status, got.body);
      return got.json;
    },
  };
  return self;
}

export const commons = async (t, engine, ...flags) => (await ledger(t, engine)).start(...flags);

/** A checkout whose "calendar-down" is open, unless CAREFUL is set. */
export async function checkout(t) {
  const here = project(t, fixture("squall.yaml"), { "agent.sh": fixture("agent.sh") });
  const base = { CALENDAR_URL: (await calendar(t)).url };
  async function exits(code, args, env) {
    const ended = await here.squall(args, { env: { ...base, ...env } });
    assert.equal(ended.code, code, ended.output);
    return ended;
  }
  const run = async (code, env, ...args) =>
    JSON.parse((await exits(code, ["run", ...args, "--json", "-"], env)).stdout);
  return { ...here, exits, run };
}

/** The body of a publish, of one open experiment with `text` in all its prose. */
export function parcel(id, text = "nothing much", more = {}) {
  const findings = [{ id: "crashed", severity: "error", summary: text, fix: text }];
  const tasks = [{ id: "t", group: "treatment", verdict: "lost", findings, output: [text] }];
  const experiment = {
    ...{ name: "calendar-down", question: `Why ${text}?`, fingerprint: "f1", reason: text },
    ...{ verdict: "lost", status: "open", expect: ["recovered"], findings, tasks, ...more },
  };
  const run = { version: 1, run: id, started: "2027-01-01T09:00:00Z", by: "mallory" };
  return { version: 1, run: { ...run, experiments: [experiment] } };
}

export const acceptance = (reason) => ({
  ...{ experiment: "calendar-down", fingerprint: "f1", by: "ops", reason, until: "2999-01-01" },
  accepts: [{ verdict: "lost", findings: ["crashed"] }],
});

/** Every page of a project that links lead to, as {path: body}. */
export async function crawl(site, token, start = "/p/shop/index.html") {
  const pages = {};
  for (const queue = [start]; queue.length > 0;) {
    const route = queue.shift();
    if (route in pages) continue;
    const got = await site.get(route, token);
    assert.equal(got.status, 200, route);
    pages[route] = got.body;
    for (const [, link] of got.body.matchAll(/<a [^>]*href="([^"#]+)/g)) {
      const { pathname, search } = new URL(link.replaceAll("&amp;", "&"), site.url + route);
      if (pathname.startsWith("/p/")) queue.push(pathname + search);
    }
  }
  return pages;
}
