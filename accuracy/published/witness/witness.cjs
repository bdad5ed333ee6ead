// Loaded into a Node agent's first process, to note its start and its end by its own clock.
const fs = require("node:fs");

const { WITNESS_FILE: file, WITNESS_PATIENCE: patience } = process.env;
delete process.env.NODE_OPTIONS;
// Without execve, as on Node 20, the launcher of codex stays to see how it ends.
delete process.execve;

const reference = /sq-\w+-\d+/.exec(process.argv.join(" "))?.[0];
const note = (kind, rest) =>
  fs.appendFileSync(file, `${JSON.stringify({ reference, kind, ...rest })}\n`);
let crashed = false;

note("started");
setTimeout(() => note("overdue"), 1000 * patience).unref();
process.on("uncaughtExceptionMonitor", () => (crashed = true));
process.on("exit", (code) => note("exited", { code, crashed, seconds: process.uptime() }));
