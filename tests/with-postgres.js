// Usage: node tests/with-postgres.js COMMAND...
// Runs the command with SQUALL_TEST_POSTGRES set to the URL of a server that lasts as long.
import { spawn } from "node:child_process";
import { once } from "node:events";

import { postgres } from "./e2e/support/postgres.js";

const [program, ...args] = process.argv.slice(2);
let cleanUp;
try {
  const { url } = await postgres({ after: (action) => (cleanUp = action) });
  const env = { ...process.env, SQUALL_TEST_POSTGRES: url };
  const [code] = await once(spawn(program, args, { env, stdio: "inherit" }), "exit");
  process.exitCode = code ?? 1;
} finally {
  await cleanUp?.();
}
