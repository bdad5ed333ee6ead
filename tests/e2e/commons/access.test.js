// Every route of the commons and of the gateway's admin API, against every kind of token.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe } from "node:test";

import { commons, ledger, onEngines, parcel } from "../support/commons.js";
import { send, service, trial } from "../support/gateway.js";
import { root } from "../support/squall.js";
import { until } from "../support/wait.js";

const scopes = ["read", "publish", "note", "admin", "arm", "halt"];
const all = scopes.join();
const refusedKinds = ["malformed", "unknown", "expired", "revoked"];

/** Tokens by kind. Each that is named for a scope has that alone, on `projects`. */
async function tokensOf(site, projects, isRefused) {
  const tokens = { none: undefined, expired: await site.token(all, "*", "--expires", "1s") };
  for (const scope of scopes) tokens[scope] = await site.token(scope, projects);
  tokens.elsewhere = await site.token(all, "other");
  tokens.everything = await site.token(all, "*");
  tokens.revoked = await site.token(all, "*");
  await site.exits(0, "token", "revoke", tokens.revoked);
  tokens.malformed = "nonsense";
  tokens.unknown = `${tokens.everything.slice(0, -1)}x`;
  for (const kind of refusedKinds) await until(`${kind} is refused`, () => isRefused(tokens[kind]));
  return tokens;
}

const twins = (stem, query = "") => [`${stem}.html${query}`, `${stem}.json${query}`];
const open = ["/", ...twins("/index"), ...twins("/search", "?q=calendar")];
const personal = { "/sign-in": 303, "/token.json": 200 };
const reads = [
  ...["", "/", "/feed.xml", ...twins("/index"), ...twins("/log"), ...twins("/search", "?q=a")],
  ...[...twins("/experiments/calendar-down"), ...twins("/runs/first"), ...twins("/entries/1")],
];
let serial = 0;
const writes = {
  "/runs": ["publish", () => parcel(`run-${serial++}`)],
  "/notes": ["note", () => ({ text: "seen" })],
  "/corrections": ["note", () => ({ corrects: 1, text: "not so" })],
  "/visibility": ["admin", (project) => ({ public: project === "open" })],
  "/removals": ["admin", (_, kind) => ({ text: `leak-${kind}`, reason: "a key" })],
};

describe("access", { concurrency: true }, () => {
  onEngines("to the commons is as the table says", async (t, engine) => {
    const site = await commons(t, engine);
    const isRefused = async (token) => (await site.get("/", token)).status === 401;
    const tokens = await tokensOf(site, "open,vault", isRefused);
    for (const project of ["open", "vault"])
      await site.post(`/p/${project}/runs`, tokens.everything, parcel("first", "leak-admin leak-everything"));
    await site.post("/p/open/visibility", tokens.everything, { public: true });

    const source = fs.readFileSync(path.join(root, "src/commons/routes.cpp"), "utf8");
    const tried = [...open, ...Object.keys(personal)];
    tried.push(...[...reads, ...Object.keys(writes)].map((route) => `/p/x${route}`));
    const patterns = [...source.matchAll(/\{"(?:GET|POST)", "([^"]+)"/g)];
    assert.ok(patterns.length > 10);
    for (const [, pattern] of patterns) {
      const fits = new RegExp(`^${pattern.replaceAll("*", "[^/]+")}(html|json)?($|\\?)`);
      assert.ok(tried.some((route) => fits.test(route)), `the table lacks ${pattern}`);
    }

    for (const [kind, token] of Object.entries(tokens)) {
      // Scopes are weighed after the look-up, which is all that differs between the engines.
      if (site.database && !["none", "expired", "revoked", "everything"].includes(kind)) continue;
      const refused = refusedKinds.includes(kind);
      const has = (scope) => kind === scope || kind === "everything";
      async function expect(method, route, status, body) {
        const got = await site.ask(method, route, token, body);
        assert.equal(got.status, status, `${kind}: ${method} ${route}: ${got.body}`);
        assert.match(got.headers["content-security-policy"], /^default-src 'none';/);
        return got;
      }
      await expect("GET", "/healthz", 200);
      for (const route of open) {
        const { body } = await expect("GET", route, refused ? 401 : 200);
        assert.equal(body.includes("vault"), has("read"), `${kind}: ${route}`);
      }
      for (const [route, status] of Object.entries(personal))
        await expect("GET", route, refused || !token ? 401 : status);
      for (const route of reads) {
        const fine = route === "" ? 303 : 200;
        await expect("GET", `/p/open${route}`, refused ? 401 : fine);
        const denied = refused || (!token && route === "/feed.xml") ? 401 : 404;
        const hidden = await expect("GET", `/p/vault${route}`, has("read") ? fine : denied);
        const absent = await expect("GET", `/p/ghost${route}`, denied);
        if (denied === 401 && route === "/feed.xml") assert.match(absent.headers["www-authenticate"], /^Basic /);
        // The link to sign in repeats the address that was asked for.
        absent.body = absent.body.replace("next=p/ghost", "next=p/vault");
        if (!has("read")) assert.deepEqual(hidden, absent, `${kind}: ${route}`);
      }
      for (const [route, [scope, body]] of Object.entries(writes)) {
        const status = refused || !token ? 401 : has(scope) ? 201 : 403;
        await expect("POST", `/p/open${route}`, status, body("open", kind));
        const hidden = await expect("POST", `/p/vault${route}`, status, body("vault", kind));
        if (status === 201) continue;
        assert.deepEqual(await expect("POST", `/p/ghost${route}`, status, body("ghost")), hidden);
      }
    }

    const leadsTo = async (next) =>
      (await site.get(`/sign-in?next=${encodeURIComponent(next)}`, tokens.everything)).headers.location;
    for (const page of ["p/vault/", "p/vault/runs/first.html", "search.html?q=a%20b+c&before=3"])
      assert.equal(await leadsTo(page), page);
    const elsewhere = ["//other.test/", "/\\other.test", "https://other.test/", "/index.html", "p/../"];
    for (const next of [...elsewhere, "p/%2e%2e/", "\tindex.html", "index.html\r\nX: y", ""])
      assert.equal(await leadsTo(next), "index.html", next);
    assert.doesNotMatch(await leadsTo("index.html?\r\nX: y"), /\s/);

    const basic = { authorization: `Basic ${btoa(`anyone:${tokens.everything}`)}` };
    assert.equal((await site.ask("GET", "/p/vault/", null, undefined, basic)).status, 200);
    assert.equal((await site.ask("POST", "/p/vault/notes", null, { text: "x" }, basic)).status, 401);
    await site.post("/p/open/visibility", tokens.admin, { public: false });
    assert.equal((await site.get("/p/open/")).status, 404);

    const { stdout } = await site.exits(0, "token", "list");
    for (const state of ["expires", "expired", "revoked"]) assert.ok(stdout.includes(state));
    const stored = site.database
      ? `${await site.database.sql("SELECT * FROM commons_tokens")}`
      : fs.readFileSync(site.location, "latin1");
    const [, id, secret] = tokens.read.split("_");
    for (const text of [stdout, stored]) assert.ok(text.includes(id) && !text.includes(secret));
  });

  /** A gateway of project "shop" on the ledger, and a way to call it with any token. */
  async function gatewayOn(t, site) {
    const options = { env: { SQUALL_LEDGER: site.location }, args: ["--project", "shop"] };
    const gateway = await service(t, { options, radius: { percent: 50 } });
    function ask(token, method, route, body) {
      const headers = { "content-type": "application/json" };
      if (token) headers.authorization = `Bearer ${token}`;
      return send(`http://${gateway.admin}${route}`, { method, headers, body });
    }
    const status = async (token) => (await ask(token, "GET", "/v1/status")).status;
    return { gateway, ask, status };
  }

  trial("to the gateway is as the table says", async (t) => {
    const site = await ledger(t, "SQLite");
    const { gateway, ask, status } = await gatewayOn(t, site);
    const tokens = await tokensOf(site, "shop", async (token) => (await status(token)) === 401);
    tokens.adminToken = gateway.token();
    for (const [method, route, needs, fine, body] of [
      ["GET", "/healthz", null, 200],
      ["GET", "/metrics", null, 200],
      ["GET", "/v1/status", ["read"], 200],
      ["GET", "/v1/runs/none", ["read", "arm"], 404],
      ["POST", "/v1/experiments/it/arm", ["arm"], 200, '{"dry_run": true}'],
      ["POST", "/v1/experiments/it/halt", ["halt"], 200],
      ["POST", "/v1/halt", ["halt"], 200],
      ["POST", "/v1/traces", ["publish"], 200, "{}"],
    ]) {
      for (const [kind, token] of Object.entries(tokens)) {
        const allowed = !needs || [...needs, "everything", "adminToken"].includes(kind);
        const expected = allowed ? fine : !token || refusedKinds.includes(kind) ? 401 : 403;
        const got = await ask(token, method, route, body);
        assert.equal(got.status, expected, `${kind}: ${method} ${route}: ${got.body}`);
      }
    }

    const robot = await site.token("arm", "shop", "--agent", "ci", "--operator", "ops");
    const armed = await ask(robot, "POST", "/v1/experiments/it/arm", '{"by": "mallory"}');
    assert.equal(armed.status, 201, "a new token works at once");
    assert.equal((await gateway.armed())[0].by, "ci (agent, operated by ops)");
    const halt = (token) =>
      gateway.folder.squall(["halt", "--admin", gateway.admin], { env: { SQUALL_TOKEN: token } });
    assert.match((await halt(robot)).stderr, /lacks the scope `halt`/);
    assert.match((await halt(tokens.halt)).stdout, /Halted it/);
    gateway.run = JSON.parse(armed.body).run;
    assert.match((await gateway.result()).stopped_by, /ada \(person\)/);

    await site.exits(0, "token", "revoke", tokens.read.split("_")[1]);
    await until("the revocation arrives", async () => (await status(tokens.read)) === 401);
  });

  trial("to halt outlasts the gateway's database, and other access does not", async (t) => {
    const site = await ledger(t, "PostgreSQL");
    const token = await site.token("read,arm,halt");
    const { gateway, ask, status } = await gatewayOn(t, site);
    await until("the token is known", async () => (await status(token)) === 200);
    site.database.pause();
    await until("the copy is stale", async () => (await status(token)) === 503);
    const unreadable = /cannot read the ledger's tokens/;
    assert.match((await ask(token, "POST", "/v1/experiments/it/arm")).body, unreadable);
    // It gets through, and then hears that other replicas could not be told.
    assert.match((await ask(token, "POST", "/v1/halt")).body, /halted|replica/i);
    assert.equal(await status(gateway.token()), 200);
    site.database.resume();
    await until("the copy is fresh", async () => (await status(token)) === 200);
  });
});
