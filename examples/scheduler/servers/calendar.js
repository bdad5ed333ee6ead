// A small calendar API, kept in memory. It asks the authorization server about every token.
import { randomUUID } from "node:crypto";
import { env } from "../env.js";
import { serve } from "./serve.js";

/** @typedef {import("./serve.js").Request} Request */
/** @typedef {import("./serve.js").Reply} Reply */
/** @typedef {{id: string, title: string, start: string, minutes: number, invitees: object[]}} Event */

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** @type {Map<string, Event>} */
const events = new Map();
/** @type {Map<string, Reply>} */
const repliesByIdempotencyKey = new Map();

/**
 * Token introspection, RFC 7662.
 * @param {string | undefined} authorization
 */
async function isAuthorized(authorization) {
  const token = authorization?.match(/^Bearer (.+)$/i)?.[1];
  if (!token) return false;
  const response = await fetch(`${env("AUTH_URL")}/token/introspection`, {
    method: "POST",
    headers: { authorization: `Basic ${btoa(`calendar:${env("CLIENT_SECRET")}`)}` },
    body: new URLSearchParams({ token }),
  });
  if (!response.ok) throw new Error(`the authorization server answered ${response.status}`);
  const { active, scope } = /** @type {{active: boolean, scope?: string}} */ (await response.json());
  return active && Boolean(scope?.split(" ").includes("calendar"));
}

/** @param {unknown} minutes */
function isLength(minutes) {
  return Number.isInteger(minutes) && Number(minutes) > 0 && Number(minutes) <= 24 * 60;
}

/**
 * The next three full hours at which a meeting of this length overlaps no other.
 * @param {number} minutes
 */
function freeSlots(minutes) {
  const slots = [];
  for (let start = Math.ceil(Date.now() / HOUR_MS) * HOUR_MS; slots.length < 3; start += HOUR_MS) {
    const taken = [...events.values()].some((event) => {
      const from = Date.parse(event.start);
      return from < start + minutes * MINUTE_MS && start < from + event.minutes * MINUTE_MS;
    });
    if (!taken) slots.push(new Date(start).toISOString());
  }
  return slots;
}

/**
 * @param {Request} request
 * @returns {Reply}
 */
function answer({ route, query, body }) {
  switch (route) {
    case "GET /slots": {
      const minutes = Number(query.get("minutes"));
      if (!isLength(minutes)) return { status: 422, body: { error: "minutes must be 1 to 1440" } };
      return { status: 200, body: { slots: freeSlots(minutes) } };
    }
    case "GET /events":
      return { status: 200, body: { events: [...events.values()] } };
    case "POST /events": {
      const { title, start, minutes } = body ?? {};
      if (typeof title !== "string" || Number.isNaN(Date.parse(start)) || !isLength(minutes)) {
        return { status: 422, body: { error: "an event needs a title, a start and minutes" } };
      }
      const id = randomUUID();
      events.set(id, { id, title, start, minutes, invitees: [] });
      return { status: 201, body: { id } };
    }
    case "POST /invitations": {
      const event = events.get(body?.event);
      if (!event || !Array.isArray(body.invitees) || body.invitees.length === 0) {
        return { status: 422, body: { error: "invitations need a known event and invitees" } };
      }
      event.invitees.push(...body.invitees);
      return { status: 201, body: { invited: body.invitees.length } };
    }
    default:
      return { status: 404, body: { error: `there is no ${route}` } };
  }
}

serve("the calendar", async (request) => {
  if (!(await isAuthorized(request.headers.authorization))) {
    const headers = { "www-authenticate": 'Bearer error="invalid_token"' };
    return { status: 401, headers, body: { error: "invalid_token" } };
  }
  const key = request.headers["idempotency-key"];
  if (typeof key !== "string") return answer(request);
  const reply = repliesByIdempotencyKey.get(key) ?? answer(request);
  if (reply.status === 201) repliesByIdempotencyKey.set(key, reply);
  return reply;
});
