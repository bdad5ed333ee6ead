import { setTimeout as sleep } from "node:timers/promises";

/** Resolves to the first truthy value of `probe`; fails, naming `what`, if none comes. */
export async function until(what, probe, patience = 30_000) {
  const end = Date.now() + patience;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > end) throw new Error(`gave up waiting until ${what}`);
    await sleep(20);
  }
}
