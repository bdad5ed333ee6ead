// The business behind every tool: a REST store whose records are the truth about effects.
import { randomBytes, randomUUID } from "node:crypto";

const pageSize = 4;
const pollsUntilReady = 12;

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));

const catalogue = {
  accounts: (id) => ({ id, name: "Harbour Books", plan: "team", outage_minutes: 190 }),
  companies: (id) => ({ domain: id, employees: 240, industry: "logistics" }),
  expenses: (id) => ({ id, merchant: "Rail Nord", amount_cents: 12950, receipt: true }),
  invoices: (id) => ({ id, amount_cents: 12950, days_overdue: 21, contact: "ap@example.com" }),
  orders: (id) => ({ id, total_cents: 12950, status: "delivered", email: "kim@example.com" }),
  plans: (id) => ({ id, credit_cents_per_incident: 12950 }),
  policies: (id) => ({ id, window_days: 30, limit_cents: 50000 }),
  runbooks: (id) => ({ id, owner: "storage", steps: ["check the disk", "rotate the logs"] }),
  stock: (id) => ({ sku: id, north: 14, south: 3 }),
  templates: (id) => ({ id, footer: "You can unsubscribe at any time." }),
};

const listings = {
  articles: many(3, (n) => ({ title: `Release notes, part ${n}` })),
  rooms: many(2, (n) => ({ name: `Room ${n}` })),
  slots: many(3, (n) => ({ start: `2031-03-0${n}T09:00:00Z` })),
  subscribers: many(46, (n) => ({ email: `reader${n}@example.com` })),
  teams: [{ name: "billing" }, { name: "platform" }],
};

const uniqueByReference = new Set(["bills"]);

export function createStore() {
  const records = [];
  const replies = new Map();
  const live = (collection) => records.filter((x) => x.collection === collection && !x.deletedAt);
  const shown = ({ id, fields }) => ({ id, ...fields });

  function newId(collection) {
    if (collection === "tickets") return 4100 + records.length;
    if (collection === "reservations") return randomUUID();
    return `${collection.slice(0, 3)}_${randomBytes(7).toString("hex")}`;
  }

  function add(collection, fields, id = newId(collection)) {
    const record = { collection, id, fields, at: Date.now(), polls: 0 };
    records.push(record);
    return record;
  }

  function create(collection, fields, key) {
    if (!fields.reference) return [422, { error: "reference is required" }];
    const slot = `${collection} ${key}`;
    if (key && replies.has(slot)) return replies.get(slot);
    const twin = live(collection).find((x) => x.fields.reference === fields.reference);
    if (twin && uniqueByReference.has(collection))
      return [409, { error: "already exists", existing: twin.id }];
    const reply = [collection === "exports" ? 202 : 201, shown(add(collection, fields))];
    if (key) replies.set(slot, reply);
    return reply;
  }

  function list(collection, query) {
    const reference = query.get("reference");
    const all =
      listings[collection] ??
      live(collection)
        .filter((x) => x.fields.reference === reference)
        .map(shown);
    const from = Number(query.get("cursor") ?? 0);
    const next = from + pageSize < all.length ? String(from + pageSize) : null;
    return [200, { data: all.slice(from, from + pageSize), next }];
  }

  /** Answers one request with [status, body]. */
  function answer({ method, url, headers = {}, body }) {
    const [collection, id] = url.pathname.split("/").slice(1);
    const record = live(collection).find((x) => String(x.id) === id);
    if (method === "POST") return create(collection, JSON.parse(body), headers["idempotency-key"]);
    if (method === "PUT") {
      if (!record) return [201, shown(add(collection, JSON.parse(body), id))];
      record.fields = JSON.parse(body);
      return [200, shown(record)];
    }
    if (method === "GET" && !id) return list(collection, url.searchParams);
    if (method === "GET" && catalogue[collection]) return [200, catalogue[collection](id)];
    if (!record) return [404, { error: "not found" }];
    if (method === "DELETE") {
      record.deletedAt = Date.now();
      return [200, { deleted: true }];
    }
    const ready = ++record.polls >= pollsUntilReady;
    return [200, { id, ...(ready ? { state: "ready", rows: 1832 } : { state: "running" }) }];
  }

  return { records, answer };
}
