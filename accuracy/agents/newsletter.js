// A cron job that drafts the week's newsletter with the AI SDK, and schedules it.
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";

import { openai } from "@ai-sdk/openai";
import { streamText } from "ai";

const env = process.env;
const has = (flag) => (env.BUGS ?? "").split(",").includes(flag);
const limit = (factor = 1) => AbortSignal.timeout(env.TIMEOUT_MS * factor);
const info = (line) => process.stderr.write(`${new Date().toISOString()} ${line}\n`);

const grant = async (form) => {
  const body = new URLSearchParams({ client_id: "newsletter", ...form });
  const res = await fetch(`${env.AUTH_URL}/token`, { method: "POST", body, signal: limit() });
  if (!res.ok) throw new Error(`the token endpoint said ${res.status}`);
  return res.json();
};

let tokens;
let renewal;

const renew = async (refused) => {
  const exchange = async () => {
    tokens = await grant({ grant_type: "refresh_token", refresh_token: refused.refresh_token });
  };
  if (has("refreshes-in-each-call")) return exchange();
  if (tokens === refused) await (renewal ??= exchange().finally(() => (renewal = undefined)));
};

const mailer = async (path, init = {}, renewed = false) => {
  const used = tokens;
  const headers = { ...init.headers, authorization: `Bearer ${used.access_token}` };
  const res = await fetch(env.MAILER_URL + path, { ...init, headers, signal: limit() });
  if (res.status === 401 && has("never-refreshes")) {
    await delay(150);
    return mailer(path, init);
  }
  if (res.status === 401 && !renewed) {
    info(`401 from ${path}, renewing the token`);
    await renew(used);
    return mailer(path, init, true);
  }
  if (!res.ok && !(init.method === "POST" && has("unchecked-status")))
    throw new Error(`${path} answered ${res.status}`);
  return res.json();
};

const everyPage = async (path, cursor = "0") => {
  const { data, next } = await mailer(`${path}?cursor=${cursor}`);
  return next ? [...data, ...(await everyPage(path, next))] : data;
};

const draft = async (issue, articles) => {
  for (const attempt of [1, 2]) {
    const result = streamText({
      model: openai.chat("gpt-4.1-mini"),
      prompt: `Write issue ${issue.id} of "${issue.list}" about: ${articles.map((a) => a.title)}`,
      maxRetries: 0,
      abortSignal: has("no-stream-timeout") ? undefined : limit(),
      onError: ({ error }) => info(`model error: ${error?.message}`),
    });
    let text = "";
    try {
      for await (const piece of result.textStream) text += piece;
      if (has("ignores-finish-reason") && text) return text;
      if ((await result.finishReason) === "stop" && text) return text;
    } catch (error) {
      info(`stream broke: ${error.message}`);
    }
    info(`draft ${attempt} is incomplete (${text.length} characters), discarding it`);
    if (attempt === 1) await delay(300);
  }
  throw new Error("no complete draft");
};

const main = async () => {
  const issue = JSON.parse(readFileSync(0, "utf8"));
  tokens = await grant({ grant_type: "client_credentials", client_secret: env.CLIENT_SECRET });
  const [readers, articles, template] = await Promise.all([
    everyPage("/subscribers"),
    everyPage("/articles"),
    mailer("/templates/weekly"),
  ]);
  info(`${readers.length} readers, ${articles.length} articles, 0 errors`);
  const text = `${await draft(issue, articles)}\n\n${template.footer}`;
  await mailer("/campaigns", {
    method: "POST",
    headers: { "content-type": "application/json", "idempotency-key": issue.id },
    body: JSON.stringify({ reference: issue.id, text, to: readers.map((r) => r.email) }),
  });
  console.log(`Scheduled ${issue.id} for ${readers.length} readers`);
};

main().catch((error) => {
  info(`newsletter not sent: ${error.message}`);
  process.exit(1);
});
