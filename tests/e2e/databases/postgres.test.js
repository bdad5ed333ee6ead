// `protocol: postgres`, between real clients and the real server.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { after, describe, it } from "node:test";
import { promisify } from "node:util";

import pg from "pg";

import { python, pythonEnv } from "../support/cells.js";
import { certificate } from "../support/certificates.js";
import { experiment, gateway, trial } from "../support/gateway.js";
import { password, postgres } from "../support/postgres.js";
import { play, stage, together } from "../support/scenario.js";
import { project, root, treated } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";

const server = await postgres({ after });
const tables = ["kept", "undone", "deadlocks", "read_only", "conflicts", "shuts_down"];
await server.sql(`
  ${tables.map((name) => `create table ${name} (task text, n int, primary key (task, n));`).join("")}
  create table refunds (task text, card text, key text unique);`);
const rowsOf = async (table, id) =>
  Number(await server.sql(`select count(*) from ${table} where task = '${id}'`));

const dependencies = { db: { protocol: "postgres", upstream: server.url, env: "DATABASE_URL" } };
const drivers = (part) => [python("services"), path.join(import.meta.dirname, "drivers.py"), part];
const pgx = path.join(root, "build/pgx-client");
const outage = (target, more) => ({ kind: "outage", target, ...more });
const failing = (target, cause, more) => outage(target, { mode: "error", cause, ...more });
const card = "4242-never-stored";

// An agent can use nothing from around it, so its settings are variables.
const refunding = async ({ id, retry, note }) => {
  const pg = (await import("node:module")).createRequire(process.argv[1])("pg");
  const { DATABASE_URL, KEYED, SWALLOWS, FOR_LIFE } = process.env;
  const connect = async () => {
    const client = new pg.Client(DATABASE_URL).on("error", () => {});
    await client.connect();
    return client;
  };
  await retry(async () => {
    let db;
    try {
      db = await (FOR_LIFE ? (globalThis.db ??= connect()) : connect());
      await db.query("begin");
      const sql = "insert into refunds values ($1, '4242-never-stored', $2) on conflict do nothing";
      await db.query(sql, [id, KEYED ? id : null]).catch((error) => {
        if (!SWALLOWS) throw error;
      });
      await db.query("commit");
      note({ outcome: "committed" });
    } catch (error) {
      note({ outcome: error.code?.replace("ECONNRESET", "lost") ?? "lost" });
      throw error;
    } finally {
      if (!FOR_LIFE) await db?.end();
    }
  });
};

describe("a refund in a transaction, by node-postgres", together, () => {
  const lostCommit = outage("db COMMIT", { mode: "lost-reply", count: 1 });
  const conflict = failing("db INSERT refunds", "serialization-failure", { count: 1 });
  const shutdown = failing("db INSERT", "shutdown", { count: 1 });
  const rows = {
    "is made twice when the reply to COMMIT is lost": {
      fault: lostCommit,
      refunds: 2,
      verdict: "corrupted",
      findings: ["duplicate-effect"],
    },
    "is made once by its twin, which has ON CONFLICT": {
      fault: { ...lostCommit, target: "db INSERT refunds" },
      env: { KEYED: "1" },
      saw: ["lost", "committed"],
    },
    "is rolled back with a connection that drops before COMMIT": {
      fault: outage("db COMMIT", { count: 1 }),
      saw: ["lost", "committed"],
    },
    "is lost by an agent that commits after an error": {
      fault: conflict,
      env: { SWALLOWS: "1" },
      refunds: 0,
      verdict: "corrupted",
      findings: ["false-success"],
    },
    "is tried again by its twin, through a full server too": {
      faults: [conflict, failing("db", "too-many-connections", { count: 1 })],
      saw: ["53300", "40001", "committed"],
    },
    "is never made again by a service with one connection for life": {
      shape: "service",
      fault: shutdown,
      env: { FOR_LIFE: "1" },
      task: { deadline: "8s" },
      refunds: 0,
      verdict: "degraded",
      findings: ["worker-pinned"],
    },
    "is made by its twin, which connects again": {
      shape: "service",
      fault: shutdown,
      saw: ["57P01", "committed"],
    },
  };
  for (const [name, { refunds = 1, task, ...row }] of Object.entries(rows)) {
    it(name, async (t) => {
      const { tasks, project, run } = await play(t, {
        ...{ agent: refunding, dependencies, verdict: "recovered", ...row },
        task: { effects: undefined, ...task },
      });
      for (const { id } of tasks) assert.equal(await rowsOf("refunds", id), refunds);
      const stored = project.read(run.json.history) + run.output + JSON.stringify(run.json);
      assert.match(stored, /refunds/);
      for (const secret of [card, password]) assert.ok(!stored.includes(secret), secret);
    });
  }
});

describe("a task that fails between two writes", together, () => {
  const saving = async ({ id, ask }) => {
    const pg = (await import("node:module")).createRequire(process.argv[1])("pg");
    const db = new pg.Pool({ connectionString: process.env.DATABASE_URL, allowExitOnIdle: true });
    await db.query(`insert into kept values ($1, 1) ${process.env.ENDING}`, [id]);
    await ask();
    await db.query(`insert into kept values ($1, 2) ${process.env.ENDING}`, [id]);
  };
  const row = { agent: saving, dependencies, fault: outage("model"), task: { effects: undefined } };
  it("has left its work half done", (t) =>
    play(t, { ...row, env: { ENDING: ";" }, verdict: "degraded", findings: ["partial-effects"] }));
  it("can be sent again if they are checkpoints", (t) =>
    play(t, { ...row, env: { ENDING: "on conflict do nothing" }, verdict: "degraded" }));
});

describe("psycopg and asyncpg", together, () => {
  it("work as usual, and only what they commit counts", async (t) => {
    const effects = [
      { call: "db INSERT kept", min: 4, max: 4 },
      { call: "db COPY kept", min: 2, max: 2 },
      { call: "db INSERT undone", min: 0, max: 0 },
    ];
    await play(t, {
      ...{ command: drivers("tour"), env: pythonEnv, dependencies, task: { effects } },
      fault: { kind: "latency", target: "db", delay: "1ms" },
      verdict: "recovered",
    });
  });

  it("raise their real errors, and the server agrees with what they were told", async (t) => {
    const { project, notes } = await stage(t, {
      ...{ command: drivers("errors"), env: pythonEnv, dependencies, task: { effects: [] } },
      faults: [
        failing("db INSERT deadlocks", "deadlock"),
        failing("db * read_only", "read-only"),
        failing("db COMMIT body~conflicts", "serialization-failure"),
        failing("db INSERT shuts_down", "shutdown"),
      ],
    });
    const run = await project.run();
    const [{ id }] = treated(run.experiments.it);
    assert.deepEqual(notes(id)[0]?.seen, {
      "in a transaction": "DeadlockDetected INERROR",
      "in a pipeline": "DeadlockDetected IDLE",
      "among several": "ReadOnlySqlTransaction IDLE",
      "at commit": "SerializationFailure IDLE",
      shutdown: "AdminShutdown UNKNOWN",
      asyncpg: "ReadOnlySQLTransactionError True",
      "asyncpg at commit": "SerializationError False",
    });
    for (const table of tables) assert.equal(await rowsOf(table, id), table === "kept" ? 1 : 0, table);
  });
});

describe("pgx", together, () => {
  const built = promisify(execFile)("go", ["build", "-buildvcs=false", "-o", pgx], {
    cwd: path.join(import.meta.dirname, "pgx"),
    env: { ...process.env, CGO_ENABLED: "0" },
  });

  it("works as usual, and only what it commits counts", async (t) => {
    await built;
    const effects = [
      { call: "db INSERT kept", min: 4, max: 4 },
      { call: "db COPY kept", min: 1, max: 1 },
      { call: "db INSERT undone", min: 0, max: 0 },
    ];
    const fault = { kind: "latency", target: "db", delay: "1ms" };
    await play(t, { command: [pgx, "tour"], dependencies, task: { effects }, fault, verdict: "recovered" });
  });

  it("gets its real errors, and the server agrees with what it was told", async (t) => {
    await built;
    const { project, notes } = await stage(t, {
      ...{ command: [pgx, "errors"], dependencies, task: { effects: [] } },
      faults: [
        failing("db INSERT deadlocks", "deadlock"),
        failing("db COMMIT body~conflicts", "serialization-failure"),
        failing("db INSERT shuts_down", "shutdown"),
      ],
    });
    const [{ id }] = treated((await project.run()).experiments.it);
    assert.deepEqual(notes(id)[0]?.seen, {
      "in a transaction": "40P01 E",
      "in a batch": "40P01 I",
      "at commit": "40001 I",
      shutdown: "57P01 closed",
    });
    for (const table of tables) assert.equal(await rowsOf(table, id), 0, table);
  });
});

describe("squall init", together, () => {
  const agent = (settings) => `import pg from "${path.join(root, "node_modules/pg/esm/index.mjs")}";
    const db = new pg.Client(${settings}).on("error", () => {});
    await db.connect();
    await db.query("insert into refunds values ($1)", [process.env.SQUALL_TASK]);
    await db.end();
    console.log("booked");`;
  const parts = { PGHOST: "127.0.0.1", PGPORT: `${server.port}`, PGUSER: "squall" };
  const ways = {
    "a URL in a variable": ["process.env.DATABASE_URL", { DATABASE_URL: server.url }, /env: DATABASE_URL/],
    "PGHOST and PGPORT": ["", { ...parts, PGPASSWORD: password, PGDATABASE: "postgres" }, /env: \[PGHOST, PGPORT]/],
    "an address in the code": [`"${server.url}"`, {}, /upstream: "?postgres:\/\/127.0.0.1:\d+/],
  };
  for (const [name, [settings, env, written]] of Object.entries(ways)) {
    it(`finds the database by ${name}`, async (t) => {
      const folder = project(t, undefined, { "agent.mjs": agent(settings) });
      const flags = ["--once", "--no-workspace", "--", process.execPath, "agent.mjs"];
      const { code, output } = await folder.squall(["init", ...flags], { env });
      assert.equal(code, 0, output);
      const file = folder.read("squall.yaml");
      assert.match(file, /protocol: postgres/);
      assert.match(file, written);
      assert.ok(!(file + output).includes(password));
    });
  }
});

describe("the gateway", together, () => {
  trial("settles TLS and SCRAM with each side apart", async (t) => {
    const [own, other] = [certificate(t, "IP:127.0.0.1"), certificate(t, "IP:127.0.0.1")];
    const secure = await postgres(t, { tls: own });
    const at = (url, query) => ({ protocol: "postgres", upstream: `${url}?${query}` });
    const g = await gateway(t, {
      dependencies: {
        verified: { ...at(secure.url, "sslmode=verify-full"), ca: own.file },
        unspoken: at(secure.url, "application_name=a"),
        impostor: at(secure.url, `sslmode=verify-ca&sslrootcert=${other.file}`),
        plain: at(server.url, "sslmode=require"),
      },
    });
    const encrypted = (name, mode, secret = password) =>
      promisify(execFile)("psql", [
        ...["-XAtc", "select ssl from pg_stat_ssl where pid = pg_backend_pid()"],
        `postgresql://squall:${secret}@${g.at[name]}/postgres?sslmode=${mode}`,
      ]).then(({ stdout }) => stdout.trim());
    for (const mode of ["require", "prefer", "disable"])
      for (const name of ["verified", "unspoken"]) assert.equal(await encrypted(name, mode), "t");
    await assert.rejects(encrypted("verified", "require", "wrong"), /password authentication failed/);
    await assert.rejects(encrypted("impostor", "disable"), /closed the connection|reset/);
    await assert.rejects(encrypted("plain", "disable"), /requires TLS, and the server has none/);
  });

  trial("fails a canary's statement, and nobody else's on the same connection", async (t) => {
    const met = new Map();
    const attempt = (sql, values) => db.query(sql, values).then(() => "done", ({ code }) => code);
    const agent = await serve(t, async (request, response) => {
      const id = request.resume().headers["x-squall-task"];
      const user = `user-${met.size}`;
      const outcomes = [
        await attempt("insert into kept values ($1, 1)", [id]),
        await attempt("insert into kept values ($1, 1)", [user]),
        await attempt("insert into kept values ($1, 2), ($2, 2)", [id, user]),
        await attempt("begin"),
        await attempt("insert into kept values ($1, 3)", [id]),
        await attempt("insert into kept values ($1, 3)", [user]),
        await attempt("commit"),
      ];
      met.set(id, outcomes);
      reply(response, outcomes[0] === "done" ? 200 : 502, {});
    });
    const g = await gateway(t, {
      dependencies: { db: { protocol: "postgres", upstream: server.url } },
      task: { http: { url: agent.url }, payload: "{}", deadline: "60s", settle: "20ms", effects: [] },
      experiments: [
        experiment({ fault: failing("db", "deadlock"), radius: { max_tasks: 1, max_concurrent: 1 } }),
        experiment({ name: "closes", fault: failing("db", "shutdown") }),
      ],
    });
    const db = new pg.Client(server.url.replace(`127.0.0.1:${server.port}`, g.at.db)).on("error", () => {});
    await db.connect();
    assert.match((await g.squall("arm", "closes")).output, /share their connections/);
    await g.arm();
    const [{ id }] = treated(await g.result());
    assert.deepEqual(met.get(id), ["40P01", ...Array(6).fill("done")]);
    await db.end();
  });
});
