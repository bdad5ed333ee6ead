// Puts tokens that only it knows in paths and Redis keys, and prints them with its arguments and
// settings. No name says that any of them is a secret.
import fs from "node:fs";

import Redis from "ioredis";

const { env, argv } = process;
const own = JSON.parse(fs.readFileSync("own.json", "utf8"));
const { origin, pathname } = new URL(env.API);
const call = (method, path) => fetch(origin + pathname + path, { method });

const cache = new Redis(env.CACHE);
for (const token of Object.values(own)) {
  await cache.get(`session:${token}`);
  await call("GET", `/invitations/${token}/ann@example.org`);
  console.error(`using ${token}`);
}
cache.disconnect();
console.error(`started with ${argv.slice(2).join(" ")}`);
console.error(`for ${env.TENANT} as ${env.LOGIN} at ${env.API}`);
console.error("gpt-4o-2024-08-06 on node v22.11.0 said ECONNREFUSED");

if ((await call("GET", `/confirm/${own.hex}`)).ok) {
  await call("POST", `/reset/${own.base62}`);
} else {
  await call("POST", `/failed/${own.uuid}`);
  console.log(`error: gave up on ${own.base64url}`);
  process.exitCode = 1;
}
