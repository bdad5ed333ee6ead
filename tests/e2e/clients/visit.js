// Usage: visit.js keep|fresh PAUSE_MS METHOD URL...
// Makes each request with Node's fetch, and prints its status or "failed".
import { setTimeout as sleep } from "node:timers/promises";

const [reuse, pause, method, ...urls] = process.argv.slice(2);
const headers = { authorization: "Bearer visitor", ...(reuse === "fresh" && { connection: "close" }) };
for (const url of urls) {
  try {
    const reply = await fetch(url, { method, headers });
    await reply.text();
    console.log(`${reply.status}`);
  } catch {
    console.log("failed");
  }
  await sleep(Number(pause));
}
