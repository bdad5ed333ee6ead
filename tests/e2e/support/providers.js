// A script, not a language model, behind the four model APIs. The formats follow the SDKs' types;
// no vendor was called. Equal requests get equal replies, so that results can be compared.
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { constants, createGzip } from "node:zlib";

import { anthropic } from "./providers/anthropic.js";
import { gemini } from "./providers/gemini.js";
import { chat, responses } from "./providers/openai.js";
import { reply, serve } from "./upstreams.js";

const words = ["Booked", " the design review", " in Zürich ✓."];
const fragments = ['{"title":"Design rev', 'iew","min', 'utes":30}'];

export const answer = words.join("");
export const firstWord = words[0];
export const booking = JSON.parse(fragments.join(""));
export const usage = { input: 40, output: 12 };

/** Calls create_event, where tools are on offer, until a result does not read as a failure. */
export function script({ tools, results }) {
  const turn = results.length;
  const booked = turn > 0 && !/error|fail/i.test(results.at(-1));
  const says = tools && !booked ? { call: { name: "create_event", fragments } } : { words };
  return { turn, usage, ...says };
}

const dialects = [chat, responses, anthropic, gemini];
const versions = { openai: "/v1", anthropic: "", gemini: "" };

/**
 * Serves every dialect until test `t` ends. `base(protocol, options)` is a client's base URL:
 *   gzip      replies are compressed, streams too, unless the request rules that out
 *   error     every request gets this entry of the dialect's `errors`
 *   breaks    a streamed text ends after its first word: `cut`, `reset`, or one of `streamErrors`
 *   label     `requests(label)` counts what came to this URL
 * `refused` lists the requests that broke a rule of the real API.
 */
export async function provider(t) {
  const counts = new Map();
  const refused = [];
  const served = await serve(t, async (request, response) => {
    const bytes = await buffer(request).catch(() => null);
    if (!bytes) return;
    const [, encoded, path] = /^\/([^/]*)([^?]*)/.exec(request.url);
    const options = JSON.parse(Buffer.from(encoded, "base64url"));
    options.gzip &&= /gzip/.test(request.headers["accept-encoding"] ?? "gzip");
    counts.set(options.label, (counts.get(options.label) ?? 0) + 1);

    const dialect = dialects.find(({ route }) => route.test(path));
    if (!dialect) return reply(response, 404, { error: { message: `no route ${path}` } });
    const fail = ({ status, headers = {}, body }) => {
      for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
      reply(response, status, body);
    };
    if (options.error) return fail(dialect.errors[options.error]);

    const asked = dialect.read(JSON.parse(bytes), path);
    if (asked.invalid) {
      refused.push(asked.invalid);
      return fail(dialect.invalid(asked.invalid));
    }
    const said = script(asked);
    if (!asked.stream) return reply(response, 200, dialect.whole(said), options);

    let events = dialect.events(said, asked);
    const breaks = said.words && options.breaks;
    if (breaks) {
      events = events.slice(0, events.findIndex((event) => event.includes(firstWord)) + 1);
      if (dialect.streamErrors[breaks]) events.push(dialect.streamErrors[breaks]);
    }
    await stream(response, events, { gzip: options.gzip, reset: breaks === "reset" });
  });
  return {
    ...served,
    refused,
    requests: (label) => counts.get(label) ?? 0,
    base: (protocol, options = {}) =>
      `${served.url}/${Buffer.from(JSON.stringify(options)).toString("base64url")}${versions[protocol]}`,
  };
}

async function stream(response, events, { gzip, reset }) {
  response.writeHead(200, {
    "content-type": "text/event-stream; charset=utf-8",
    ...(gzip && { "content-encoding": "gzip" }),
  });
  const body = gzip ? createGzip({ flush: constants.Z_SYNC_FLUSH }) : response;
  if (gzip) body.pipe(response);
  for (const event of events) {
    body.write(event);
    await sleep(2);
  }
  if (reset) response.socket?.resetAndDestroy();
  else body.end();
}
