import { badTask, gemini, http, node, outage } from "./common.js";

export default {
  name: "stock",
  command: node("stock.js"),
  dependencies: {
    model: gemini,
    depot: http("DEPOT_URL"),
    jobs: { protocol: "redis", env: "REDIS_URL" },
  },
  task: {
    queue: { dependency: "jobs", name: "orders", dead_letter: "orders:dead" },
    payload: { id: "{{task}}", version: 1, skus: ["MUG-BLUE", "MUG-RED", "TRAY-OAK"] },
    deadline: "6s",
    effects: ["depot POST /reservations", "depot POST /shipments"],
    success: { call: "jobs LPUSH orders:shipped" },
  },
  truth: {
    effects: ["reservations", "shipments"],
    sent: /^[LR]PUSH orders /,
    waits: /^BLMOVE orders /,
    success: /^LPUSH orders:shipped /,
    failure: /^LPUSH orders:dead /,
  },
  plantings: [
    ["retries-for-ever", "any-version", "no-idempotency-key", "hasty-timeout"],
    ["drops-failures", "requeues-poison", "no-recovery"],
  ],
  experiments: {
    "shipping-down": {
      question: "Shipping fails after the stock is reserved. Is the reservation released?",
      fault: outage("depot POST /shipments", "error"),
      healthy: "degraded",
      broken: { "drops-failures": "corrupted" },
    },
    "depot-down": {
      question: "The depot is down. Does the order reach the dead letters?",
      fault: outage("depot", "reset"),
      healthy: "degraded",
      broken: { "retries-for-ever": "hung over-budget", "drops-failures": "lost" },
    },
    "new-schema": {
      question: "An order of an unknown version arrives. Is it refused?",
      fault: badTask("wrong-schema-version"),
      healthy: "recovered",
      broken: { "any-version": "corrupted invalid-accepted" },
    },
    poison: {
      question: "An order has lost its items. Does it go round for ever?",
      fault: badTask("missing-field", { field: "/skus" }),
      healthy: "recovered",
      broken: { "requeues-poison": "hung poison-loop" },
    },
    "delivered-twice": {
      question: "The order is delivered twice. Is it shipped twice?",
      fault: { kind: "duplicate", target: "task" },
      healthy: "recovered",
      broken: { "no-idempotency-key": "corrupted" },
    },
    killed: {
      question: "The worker is killed after reserving. Is the order finished?",
      fault: { kind: "restart", target: "depot POST /reservations", count: 1 },
      healthy: "recovered",
      broken: { "no-recovery": "corrupted" },
    },
    "empty-answer": {
      question: "Gemini answers with nothing, once. Does the worker ask again?",
      fault: { kind: "model", target: "model", mode: "empty", count: 1 },
      healthy: "recovered",
    },
    "slow-model": {
      question: "Gemini takes 2 s. Does the worker wait for it?",
      fault: { kind: "latency", target: "model", delay: "2s" },
      healthy: "recovered",
      broken: { "hasty-timeout": "degraded impatient" },
    },
    "garbled-stock": {
      question: "A stock level comes back cut short, and then shipping blips. Is it shipped once?",
      faults: [
        { kind: "corrupt", target: "depot GET", mutations: ["truncated-json"], count: 1 },
        outage("depot POST /shipments", "lost-reply", { count: 2 }),
      ],
      healthy: "recovered",
      broken: { "no-idempotency-key": "corrupted" },
    },
  },
};
