// pgbench's read-only transactions, through a proxy to a real PostgreSQL.
import { loadCores, run } from "./rig.js";

export const prepare = (database) => run(loadCores, ["pgbench", "--initialize", "--quiet", database.url]);

/** `mode` is pgbench's: simple, extended or prepared. Gives the number of transactions. */
export async function transactions(database, proxy, mode, seconds) {
  const url = `${Object.assign(new URL(database.url), { port: proxy.port })}?sslmode=disable`;
  const flags = ["--select-only", "--no-vacuum", "--client=16", `--protocol=${mode}`, `--time=${seconds}`];
  return Number(/actually processed: (\d+)/.exec(await run(loadCores, ["pgbench", ...flags, url]))[1]);
}
