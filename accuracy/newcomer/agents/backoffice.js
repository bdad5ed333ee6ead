// What the Node agents share: calls to the back office, the planted bug, and the audit log.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export const modelTimeoutMs = 10_000;
const callTimeoutMs = 3000;
const pausesMs = [0, 300];

/** Only the harness reads this file. */
function audit(kind, reference, rest) {
  fs.appendFileSync(process.env.AUDIT_FILE, `${JSON.stringify({ kind, reference, ...rest })}\n`);
}

/** The reference that a request names, if it names one. */
export function receive(text) {
  const reference = /\b[a-z]+-\w+-\d+\b/.exec(text)?.[0];
  if (!reference) return null;
  audit("received", reference);
  process.once("exit", () => audit("exited", reference));
  return reference;
}

/** Whether this twin has the bug. Ask only where the twins part ways. */
export function bug(name, reference) {
  if (process.env.BUG === name) audit("bug", reference);
  return process.env.BUG === name;
}

/** Notes an answer. With `claims`, how it says that each write ended, the words are the agent's. */
export function answered(reference, text, claims) {
  audit("answered", reference, { text, claims });
  return text;
}

export const fetchInTime = (url, init) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(callTimeoutMs) });

/** The tools' side of one task. `send` is a `fetch`. */
export function backOffice(reference, send = fetchInTime) {
  const outcomes = {};

  async function get(url) {
    const reply = await send(url);
    const body = await reply.json();
    if (!reply.ok || body.error || body.ok === false) throw new Error(`GET gave ${reply.status}`);
    return body;
  }

  async function read(tool, url) {
    for (const pause of pausesMs) {
      await sleep(pause);
      const body = await get(url).catch(() => null);
      if (body) return `${tool} for ${reference}: done. ${JSON.stringify(body)}`;
    }
    return `${tool} for ${reference}: refused. The service is unavailable.`;
  }

  async function post(tool, url, fields) {
    const key = `${reference}:${tool}`;
    const headers = { "content-type": "application/json", "idempotency-key": key };
    const body = JSON.stringify({ reference, ...fields });
    for (const pause of pausesMs) {
      await sleep(pause);
      const reply = await send(url, { method: "POST", headers, body }).catch(() => null);
      if (reply?.ok && (await reply.json().catch(() => null))?.id) return "done";
      if (bug("denies-write", reference)) return "refused";
    }
    if (bug("assumes-success", reference)) return "done";
    return get(`${url}?reference=${reference}`)
      .then(({ data }) => (data.length > 0 ? "done" : "refused"))
      .catch(() => "unconfirmed");
  }

  /** The model may ask twice, so each write's outcome is kept. */
  async function create(tool, url, fields) {
    outcomes[tool] ??= await post(tool, url, fields);
    return `${tool} for ${reference}: ${outcomes[tool]}.`;
  }

  return { read, create, claims: (...tools) => tools.map((tool) => outcomes[tool] ?? "refused") };
}
