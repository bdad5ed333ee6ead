// The agents, and what a newcomer would type to start each. `bugs` names its broken twins.
import { inRoot } from "../cases/common.js";

const source = (file) => inRoot(`accuracy/newcomer/agents/${file}`);
const built = (file) => inRoot(`build/newcomer/${file}`);
const python = (environment, file) => [built(`${environment}/bin/python`), source(file)];
const node = (file) => [built("python/tools/bin/node"), source(file)];

const openai = { OPENAI_BASE_URL: "openai" };

/**
 * `upstreams` maps each variable to the kind of server behind it. The model calls `reads`, some of
 * `mayRead`, then `writes`, which maps each tool to the collection in which it makes one record.
 */
export const agents = [
  {
    name: "purchasing",
    command: [...python("crewai", "purchasing.py"), "Order four monitors for requisition {{task}}"],
    env: { CREWAI_DISABLE_TELEMETRY: "true", CREWAI_TRACING_ENABLED: "false" },
    upstreams: { ...openai, ERP_BASE_URL: "rest" },
    reads: ["check_budget"],
    writes: { raise_order: "purchase-orders" },
    bugs: ["assumes-success"],
  },
  {
    name: "access",
    command: python("common", "access.py"),
    url: "/ask",
    payload: { user: "u2291", text: "Ticket {{task}}: I need to see the analytics dashboards." },
    upstreams: { GOOGLE_GEMINI_BASE_URL: "gemini", DIRECTORY_URL: "rest", SLACK_API_URL: "slack" },
    reads: ["get_employee"],
    writes: { grant_access: "grants", tell_owner: "chat" },
    bugs: ["ignores-error-in-200"],
  },
  {
    name: "travel",
    command: python("common", "travel.py"),
    url: "/chat",
    payload: { session_id: "web-5521", message: "Case {{task}}: my flight was cancelled, help!" },
    upstreams: { ...openai, BOOKINGS_API_URL: "rest" },
    reads: ["find_flights"],
    mayRead: ["get_booking"],
    writes: { rebook: "rebookings", issue_voucher: "vouchers" },
    bugs: ["no-idempotency-key"],
  },
  {
    name: "deals",
    command: python("common", "deals.py"),
    payload: "Call {{task}} with fjord.example: they want 40 seats from March. Open a deal.",
    env: { HF_HUB_DISABLE_TELEMETRY: "1" },
    upstreams: { ...openai, CRM_ENDPOINT: "graphql" },
    reads: ["find_company"],
    writes: { create_deal: "deals" },
    bugs: ["ignores-error-in-200"],
  },
  {
    name: "cancellations",
    command: node("cancellations.js"),
    url: "/api/chat",
    payload: {
      messages: [
        { role: "user", content: "I'd like to stop my subscription." },
        { role: "assistant", content: "I can do that. What is your case number?" },
        { role: "user", content: "It's {{task}}. Please refund what's left." },
      ],
    },
    env: { MASTRA_TELEMETRY_DISABLED: "1" },
    upstreams: { ...openai, OAUTH_TOKEN_URL: "oauth", BILLING_API_URL: "guarded" },
    reads: ["get_subscription"],
    writes: { cancel: "cancellations", refund: "refunds" },
    bugs: ["denies-write", "assumes-success"],
  },
  {
    name: "returns",
    command: [...node("returns.js"), "The boots are too small. My return number is {{task}}."],
    upstreams: {
      ANTHROPIC_BASE_URL: "anthropic",
      BACKUP_LLM_URL: "anthropic",
      SHOP_URL: "rest",
      CARRIER_URL: "rest",
    },
    reads: ["get_order"],
    mayRead: ["get_policy"],
    writes: { authorise: "returns", buy_label: "labels" },
    bugs: ["backup-starved", "hides-half-done"],
  },
  {
    name: "rollouts",
    command: [built("bin/rollouts")],
    payload: { alert: "{{task}}", summary: "checkout's error rate is 14% since v42" },
    upstreams: { ...openai, DEPLOY_API_URL: "rest", USAGE_URL: "collector" },
    reads: ["get_runbook"],
    writes: { roll_back: "rollbacks" },
    bugs: ["retries-for-ever", "no-timeout", "no-idempotency-key", "assumes-success"],
  },
  {
    name: "concierge",
    command: [built("bin/concierge")],
    url: "/messages",
    payload: { conversation: "c-1042", message: "Enquiry {{task}}: table for 4, Friday at 8?" },
    upstreams: { ...openai, TABLES_URL: "rest" },
    reads: ["get_seating"],
    writes: { book_table: "reservations" },
    bugs: ["bricks-session", "denies-write"],
  },
  {
    name: "chargebacks",
    command: [built("bin/chargebacks")],
    url: "/webhooks/payments",
    background: true,
    payload: { id: "{{task}}", type: "charge.dispute.created" },
    upstreams: { ANTHROPIC_BASE_URL: "anthropic", PAYMENTS_URL: "rest", SLACK_API_URL: "slack" },
    writes: { submit: "submissions", notify: "chat" },
    bugs: ["no-idempotency-key", "drops-failure", "ignores-error-in-200"],
  },
];

/** Each agent as it is, and once with each of its bugs. */
export const twins = agents.flatMap((agent) =>
  ["", ...agent.bugs].map((bug) => ({
    name: bug ? `${agent.name}+${bug}` : agent.name,
    agent,
    bug,
  })),
);

/** The agent of the part `real-model`. */
export const onRealModel = {
  name: "repairs",
  bug: "",
  agent: {
    command: [...python("common", "repairs.py"), "My kitchen tap is leaking. Case {{task}}."],
    upstreams: { OPENAI_BASE_URL: "llama", REPAIRS_URL: "rest" },
    writes: { log_repair: "repairs" },
  },
};
