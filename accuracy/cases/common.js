import { fileURLToPath } from "node:url";

export const inRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const node = (file) => [process.execPath, inRoot(`accuracy/agents/${file}`)];
export const isNode = (agent) => agent.command[0] === process.execPath;
export const interpreter = (environment) => inRoot(`build/python/${environment}/bin/python`);
export const python = (environment, file) => [
  interpreter(environment),
  inRoot(`accuracy/agents/${file}`),
];

export const openai = { protocol: "openai", env: "OPENAI_BASE_URL" };
export const anthropic = { protocol: "anthropic", env: "ANTHROPIC_BASE_URL" };
export const gemini = { protocol: "gemini", env: "GOOGLE_GEMINI_BASE_URL" };
export const http = (env) => ({ protocol: "http", env });

/** The harness puts a free port in place of %PORT%, as it does a fresh name for %QUEUE%. */
export const service = (path) => ({
  url: `http://127.0.0.1:%PORT%${path}`,
  headers: { "content-type": "application/json", "x-request-id": "{{task}}" },
});

export const outage = (target, mode, rest) => ({ kind: "outage", target, mode, ...rest });
export const lostReply = (target) => outage(target, "lost-reply", { count: 1 });
export const badTask = (mutation, rest) => ({
  kind: "corrupt",
  target: "task",
  mutations: [mutation],
  ...rest,
});
