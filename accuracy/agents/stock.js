// A fulfilment worker on a reliable Redis list. Gemini picks the warehouse; a shipment that cannot
// be made releases its reservation.
import { setTimeout as pause } from "node:timers/promises";

import { GoogleGenAI } from "@google/genai";
import Redis from "ioredis";
import { z } from "zod";

const BUGS = (process.env.BUGS ?? "").split(",");
const TIMEOUT = Number(process.env.TIMEOUT_MS);
const QUEUE = "orders";
const WORKING = "orders:working";

const Order = z.object({
  id: z.string(),
  version: BUGS.includes("any-version") ? z.any() : z.literal(1),
  skus: z.array(z.string()).min(1),
});

const redis = new Redis(process.env.REDIS_URL);
const MODEL_TIMEOUT = BUGS.includes("hasty-timeout") ? TIMEOUT / 5 : TIMEOUT * 2;
const gemini = new GoogleGenAI({ httpOptions: { timeout: MODEL_TIMEOUT } });

async function withRetries(label, work, attempts = 3) {
  for (let n = 1; ; n += 1) {
    try {
      return await work();
    } catch (err) {
      if (n >= attempts) throw err;
      console.warn(`WARN  ${label} attempt ${n}: ${err.message}`);
      await pause(Math.min(100 * 2 ** (n - 1), 400));
    }
  }
}

function depot(order, method, path, body) {
  const headers = { "Content-Type": "application/json", "X-Correlation-Id": order.id };
  if (body && !BUGS.includes("no-idempotency-key")) headers["Idempotency-Key"] = order.id + path;
  const stubborn = BUGS.includes("retries-for-ever") && path.startsWith("/stock");
  const once = async () => {
    const res = await fetch(process.env.DEPOT_URL + path, {
      method,
      headers,
      body: body && JSON.stringify({ reference: order.id, ...body }),
      signal: AbortSignal.timeout(TIMEOUT),
    });
    if (!res.ok) throw new Error(`status ${res.status}`);
    return res.json();
  };
  return withRetries(`${order.id} ${method} ${path}`, once, stubborn ? Infinity : 3);
}

async function chooseWarehouse(order, levels) {
  const { text } = await gemini.models.generateContent({
    model: "gemini-2.5-flash",
    contents: `Order ${order.id}, stock ${JSON.stringify(levels)}. Give JSON: "warehouse", "reason".`,
    config: { responseMimeType: "application/json" },
  });
  return z.object({ warehouse: z.enum(["north", "south"]) }).parse(JSON.parse(text)).warehouse;
}

async function fulfil(order) {
  const lookups = await Promise.allSettled(
    order.skus.map((s) => depot(order, "GET", `/stock/${s}`)),
  );
  const failed = lookups.find(({ status }) => status === "rejected");
  if (failed) throw failed.reason;
  const levels = lookups.map(({ value }) => value);
  const warehouse = await withRetries(`${order.id} model`, () => chooseWarehouse(order, levels));
  const held = await depot(order, "POST", "/reservations", { warehouse, skus: order.skus });
  try {
    return await depot(order, "POST", "/shipments", { reservation: held.id });
  } catch (err) {
    if (!BUGS.includes("drops-failures")) await depot(order, "DELETE", `/reservations/${held.id}`);
    throw err;
  }
}

/** The list that the message belongs on next, and what to put there. */
async function route(raw) {
  let order;
  try {
    order = Order.parse(JSON.parse(raw));
  } catch (err) {
    console.error(`ERROR bad message ${raw.slice(0, 60)}: ${err.name}`);
    if (!BUGS.includes("requeues-poison")) return ["orders:dead", raw];
    await pause(200);
    return [QUEUE, raw];
  }
  try {
    const shipment = await fulfil(order);
    console.log(`INFO  ${order.id} shipped as ${shipment.id}`);
    return ["orders:shipped", JSON.stringify({ id: order.id, shipment: shipment.id })];
  } catch (err) {
    if (BUGS.includes("drops-failures")) return null;
    console.error(`ERROR ${order.id} not shipped: ${err.message}`);
    return ["orders:dead", raw];
  }
}

async function settle(raw) {
  const next = await route(raw);
  const batch = redis.multi();
  if (next) batch.lpush(...next);
  await batch.lrem(WORKING, 1, raw).exec();
}

if (!BUGS.includes("no-recovery"))
  for (const raw of await redis.lrange(WORKING, 0, -1)) await settle(raw);
console.log("INFO  waiting for orders");
for (;;) {
  const raw = await redis.blmove(QUEUE, WORKING, "RIGHT", "LEFT", 5);
  if (raw !== null) await settle(raw);
}
