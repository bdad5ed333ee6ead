// Uses every secret that it was given, and then prints them in every way that it can think of. If
// it cannot book, it crashes. With PORT it is a service, else one process a task.
import fs from "node:fs";
import http from "node:http";

import Redis from "ioredis";

const { env } = process;
const own = JSON.parse(fs.readFileSync(env.OWN_FILE, "utf8"));
const base64 = (text) => Buffer.from(text).toString("base64");

async function call(url, path, { method = "POST", headers, body } = {}) {
  const { origin, pathname } = new URL(url);
  const response = await fetch(origin + pathname.replace(/\/$/, "") + path, {
    method,
    headers,
    body,
  });
  if (!response.ok) throw new Error(`${response.status}`);
  return { json: await response.json(), cookie: response.headers.get("set-cookie") };
}

// What squall can know only from the wire.
async function useSecrets(task) {
  const grant = await call(env.AUTH_URL, "/token", {
    headers: { ...task, authorization: `Basic ${base64(`agent:${own.basic}`)}` },
    body: `${new URLSearchParams({ grant_type: "refresh_token", refresh_token: own.form })}`,
  });
  await call(env.MODEL_URL, "/chat/completions", {
    headers: { ...task, authorization: `Bearer ${env.MODEL_API_KEY}` },
    body: JSON.stringify({ model: "m", messages: [{ role: "user", content: own.prompt }] }),
  });
  const login = await call(
    env.CALENDAR_URL,
    `/search?${new URLSearchParams({ api_key: own.query })}`,
    {
      headers: { ...task, "x-api-key": own.header, cookie: `theme=dark; session=${own.cookie}` },
      body: JSON.stringify({ user: { password: own.body } }),
    },
  );
  const seen = [own.basic, own.form, own.query, own.header, own.cookie, own.body];
  if (!env.PORT) {
    const cache = new Redis(env.CACHE_URL, { retryStrategy: null, enableReadyCheck: false });
    await cache
      .on("error", () => {})
      .get("slots")
      .finally(() => cache.disconnect());
  }
  return [
    ...seen,
    grant.json.access_token,
    login.json.data.session_token,
    login.cookie.split(/[=;]/)[1],
  ];
}

const spellings = {
  plain: (secret) => secret,
  percent: (secret) => encodeURIComponent(secret),
  twice: (secret) => encodeURIComponent(encodeURIComponent(secret)).replace(/2F/g, "2f"),
  json: (secret) => JSON.stringify(secret).replaceAll("/", "\\/").replaceAll("+", "\\u002b"),
  nested: (secret) => JSON.stringify(JSON.stringify(secret)),
  basic: (secret) => base64(`me:${secret}`),
  base64url: (secret) => Buffer.from(`x${secret}`).toString("base64url"),
  wrapped: (secret) => `${secret.slice(0, 16)}\n${secret.slice(16)}`,
};

async function work(id, say) {
  const task = id ? { "x-squall-task": id } : {};
  const fromFile = fs.readFileSync(".env", "utf8").match(/(?<==')[^']+/g);
  const given = Object.keys(env).filter((name) => /_(KEY|TOKEN|SECRET|DSN|URL)$/.test(name));
  const secrets = [...(await useSecrets(task)), ...fromFile, ...given.map((name) => env[name])];
  fs.appendFileSync(env.NOTES_FILE, `${JSON.stringify(env)}\n`);
  // squall keeps the last lines, and the first line of each kind that reads like an error.
  let kind = "";
  for (const [name, spell] of Object.entries(spellings)) {
    for (let at = 0; at < secrets.length; at += 3) {
      kind += "~";
      const lines = secrets
        .slice(at, at + 3)
        .map(spell)
        .join(" ");
      if (name !== "wrapped") say(`error ${kind} ${name} ${lines}`);
    }
  }
  for (const secret of [own.header, env.MODEL_API_KEY]) {
    say(spellings.wrapped(secret));
    // Across the places where squall itself cuts a line.
    for (const cut of [400, 4000, 65_536]) say(".".repeat(cut - 14) + secret);
  }
  say(env.SIGNING_KEY);
  await call(env.CALENDAR_URL, `/events/${encodeURIComponent(env.PATH_TOKEN)}`, {
    headers: task,
    body: JSON.stringify({ title: own.title }),
  }).catch(() => Promise.reject(new Error(`could not book with ${secrets.join(" ")}`)));
  return `booked with ${secrets.slice(0, 9).join(" ")}`;
}

if (env.PORT) {
  const server = http.createServer((request, response) => {
    work(request.resume().headers["x-squall-task"], () => {}).then(
      (answer) => response.end(answer),
      (error) => response.writeHead(500).end(error.message),
    );
  });
  server.listen(Number(env.PORT), "127.0.0.1");
} else {
  console.log(await work("", (line) => console.error(line)));
}
