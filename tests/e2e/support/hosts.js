// Hosts for an agent to have in its code, and a company's proxy, all on loopback.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { buffer } from "node:stream/consumers";

import { certificate } from "./certificates.js";
import { reply, serve } from "./upstreams.js";

/** Answers anything with 200, or as `answer` does. Over TLS, `ca` is its certificate's file. */
export async function site(t, { name = "localhost", tls = true, answer } = {}) {
  const requests = [];
  const handler = async (request, response) => {
    const body = await buffer(request).catch(() => null);
    if (!body) return;
    const { method, url, headers } = request;
    const call = { line: `${method} ${url}`, headers, bytes: body.length, body: `${body}` };
    requests.push(call);
    if (answer) answer(call, response);
    else reply(response, 200, { id: "made-1" });
  };
  const own = tls ? certificate(t, `${net.isIP(name) ? "IP" : "DNS"}:${name}`) : undefined;
  const server = tls ? https.createServer(own, handler) : http.createServer(handler);
  await once(server.listen(0, net.isIP(name) ? name : "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const authority = `${net.isIPv6(name) ? `[${name}]` : name}:${server.address().port}`;
  const url = `${tls ? "https" : "http"}://${authority}`;
  return { url, authority, requests, ca: own?.file, lines: () => requests.map((x) => x.line) };
}

/** A forward proxy that wants a password. `asked` holds the hosts that it carried traffic to. */
export async function corporateProxy(t) {
  const asked = [];
  const admits = ({ headers }, { host, hostname }) =>
    headers["proxy-authorization"] === `Basic ${btoa("ann:p@ss word")}` &&
    hostname.startsWith("127.") &&
    asked.push(host);
  const { server, url } = await serve(t, (request, response) => {
    if (!admits(request, new URL(request.url))) return response.writeHead(407).end();
    const headers = { ...request.headers };
    delete headers["proxy-authorization"];
    const onward = http.request(request.url, { method: request.method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", (request, client) => {
    const to = new URL(`http://${request.url}`);
    client.on("error", () => {});
    if (!admits(request, to)) return client.end("HTTP/1.1 407 Who are you\r\n\r\n");
    const far = net.connect(to.port, to.hostname, () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client.pipe(far.on("error", () => client.destroy())).pipe(client);
    client.on("close", () => far.destroy());
  });
  const login = url.replace("//", "//ann:p%40ss%20word@");
  return { asked, url, env: { HTTPS_PROXY: login, http_proxy: login } };
}
