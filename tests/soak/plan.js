// The soak's experiment file.
export const maxTasks = 12;
/** Only tasks with these headers may be treated. */
export const volunteer = { "x-tenant": "volunteer" };

const faults = {
  reset: { kind: "outage", target: "api", mode: "reset", count: 1 },
  hang: { kind: "outage", target: "rpc", mode: "hang" },
  error: { kind: "outage", target: "secure", mode: "error" },
  "lost-reply": { kind: "outage", target: "rpc", mode: "lost-reply" },
  latency: { kind: "latency", target: "api", delay: "200ms", jitter: "200ms" },
  corrupt: { kind: "corrupt", target: "api" },
  "rate-limit": { kind: "rate-limit", target: "model" },
  credential: { kind: "credential", target: "api" },
  cut: { kind: "stream", target: "model", mode: "cut" },
  stall: { kind: "stream", target: "model", mode: "pings-only" },
  model: { kind: "model", target: "model", mode: "length" },
  network: { kind: "network", target: "api", limit_bytes: 300, slice: 100 },
  redis: { kind: "outage", target: "cache", mode: "error" },
  amqp: { kind: "outage", target: "broker publish", mode: "error" },
};
export const experiments = [...Object.keys(faults), "canary"];

/**
 * `at` has the gateway's addresses, and `agent` is the URL for canaries. A reload may move `api` to
 * its upstream's other port (`twin`), and add a dependency (`spare`).
 */
export function planOf({ upstreams, at, agent }, { twin = false, spare = false } = {}) {
  const dependency = (name, protocol, scheme, which = 0) => ({
    protocol,
    upstream: `${scheme}://127.0.0.1:${upstreams[name].ports[which]}`,
    listen: at[name],
  });
  const api = dependency("api", "http", "http", Number(twin));
  const tls = { tls: { cert: "cert.pem", key: "key.pem" }, ca: "cert.pem" };
  const radius = { max_tasks: maxTasks, max_concurrent: 4, duration: "6s", abort: { bad_tasks: 6 } };
  const live = { percent: 50, match: { header: volunteer } };
  const allow = ["live-writes", "shared-credentials"];
  const question = "Is anyone else harmed?";
  return {
    dependencies: {
      api,
      model: dependency("model", "openai", "http"),
      rpc: dependency("rpc", "http", "http"),
      secure: { ...dependency("secure", "http", "https"), ...tls },
      cache: dependency("cache", "redis", "redis"),
      broker: dependency("broker", "amqp", "amqp"),
      ...(spare && { spare: { ...api, listen: at.spare } }),
    },
    task: {
      key: { header: "x-task", json: "/task" },
      success: { call: "api POST /done" },
      deadline: "4s",
      settle: "20ms",
      effects: [],
    },
    experiments: [
      ...Object.entries(faults).map(([name, fault]) => ({
        ...{ name, question, fault },
        blast_radius: { ...radius, ...live, allow },
      })),
      {
        ...{ name: "canary", question },
        fault: { kind: "outage", target: "api", mode: "error", count: 1 },
        task: { http: { url: agent }, payload: "{}", success: null },
        blast_radius: { ...radius, every: "300ms" },
      },
    ],
  };
}
