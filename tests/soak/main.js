// Usage: SQUALL=BINARY node tests/soak/main.js SECONDS [SEED]
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";

import { trial } from "../e2e/support/gateway.js";
import { patienceFor, soak } from "./soak.js";

const seconds = Number(process.argv[2]);
const seed = process.argv[3] ?? randomInt(1e9);
assert.ok(seconds >= 10, "SECONDS must be a number, and at least 10");

// RabbitMQ is in a process group of its own, and is stopped only by an orderly exit.
process.on("SIGINT", () => process.exit(130));

console.log(`To make the same choices again: make soak SECONDS=${seconds} SEED=${seed}`);
trial("the soak", (t) => soak(t, { seconds, seed, say: console.log }), patienceFor(seconds));
