// Preloaded into a Node agent. It changes nothing, and notes in $WITNESS what the agent's caller
// gets (output, replies, the exit) and each request that it starts.
import { subscribe } from "node:diagnostics_channel";
import fs from "node:fs";

const journal = fs.openSync(process.env.WITNESS, "a");

function note(kind, rest) {
  const entry = { at: Date.now(), pid: process.pid, kind, ...rest };
  fs.writeSync(journal, `${JSON.stringify(entry)}\n`);
}

function overhear(object, method, listener) {
  const original = object[method];
  object[method] = function (...args) {
    listener(args[0]);
    return original.apply(this, args);
  };
}

note("start", { at: performance.timeOrigin, task: process.env.SQUALL_TASK });
for (const kind of ["stdout", "stderr"])
  overhear(process[kind], "write", (chunk) => note(kind, { text: String(chunk) }));
process.on("uncaughtExceptionMonitor", () => note("crash"));
process.on("exit", (code) => note("exit", { code }));

subscribe("undici:request:create", ({ request: { method, path } }) =>
  note("call", { method, path }),
);

subscribe("http.server.request.start", ({ request, response }) => {
  const task = request.headers["x-request-id"];
  note("asked", { task });
  overhear(response, "end", (text = "") =>
    note("reply", { task, status: response.statusCode, text: String(text) }),
  );
});
