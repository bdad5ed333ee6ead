import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { env } from "../env.js";

/**
 * @typedef {object} Request
 * @property {string} route such as "POST /events"
 * @property {URLSearchParams} query
 * @property {import("node:http").IncomingHttpHeaders} headers
 * @property {any} body
 */

/** @typedef {{status: number, body: object, headers?: Record<string, string>}} Reply */

/**
 * Serves JSON on loopback, at the port in PORT.
 * @param {string} name
 * @param {(request: Request) => Reply | Promise<Reply>} answer
 */
export function serve(name, answer) {
  const server = createServer(async (request, response) => {
    /** @type {Reply} */
    let reply;
    try {
      const url = new URL(request.url ?? "/", "http://localhost");
      reply = await answer({
        route: `${request.method} ${url.pathname}`,
        query: url.searchParams,
        headers: request.headers,
        body: JSON.parse((await text(request)) || "{}"),
      });
    } catch (error) {
      reply = { status: error instanceof SyntaxError ? 400 : 500, body: { error: String(error) } };
    }
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(JSON.stringify(reply.body));
  });
  const port = Number(env("PORT"));
  server.listen(port, "127.0.0.1", () => console.log(`${name} listens on 127.0.0.1:${port}`));
}
