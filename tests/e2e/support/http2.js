// HTTP/2 servers and clients inside the test's process.
import { once } from "node:events";
import http2 from "node:http2";
import net from "node:net";

/**
 * Serves `handler(stream, headers)` until test `t` ends; over TLS given {key, cert}. It keeps its
 * `sessions`, and in `requests` each stream with its headers.
 */
export async function serve2(t, handler, options = {}) {
  const server = (options.key ? http2.createSecureServer : http2.createServer)({
    maxSessionMemory: 500,
    ...options,
  });
  const [sessions, requests] = [[], []];
  server.on("session", (session) => sessions.push(session.on("error", () => {})));
  server.on("stream", (stream, headers) => {
    requests.push({ stream, headers });
    handler(
      stream.on("error", () => {}),
      headers,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const session of sessions) session.destroy();
  });
  const url = `${options.key ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  return { server, sessions, requests, url };
}

export function connect(t, url, options) {
  const session = http2.connect(url, { maxSessionMemory: 500, ...options }).on("error", () => {});
  t.after(() => session.destroy());
  return session;
}

/** All that comes on a stream, and the code with which it closes. */
export function outcome(stream) {
  const got = { interim: [], body: "" };
  const plain = (fields) =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => name !== "date"));
  stream.setEncoding("latin1").on("error", () => {});
  stream.on("headers", (fields) => got.interim.push(plain(fields)));
  stream.on("response", (fields, flags) => {
    const alone = Boolean(flags & http2.constants.NGHTTP2_FLAG_END_STREAM);
    Object.assign(got, { status: fields[":status"], headers: plain(fields), alone });
  });
  stream.on("data", (text) => (got.body += text));
  stream.on("trailers", (fields) => (got.trailers = plain(fields)));
  return new Promise((resolve) =>
    stream.on("close", () => resolve({ ...got, code: stream.rstCode })),
  );
}

export function ask(session, path, { body, trailers, ...headers } = {}) {
  const stream = session.request(
    { ":path": path, ":method": body === undefined ? "GET" : "POST", ...headers },
    { waitForTrailers: Boolean(trailers) },
  );
  stream.on("wantTrailers", () => stream.sendTrailers(trailers));
  if (body !== undefined) stream.end(body);
  return outcome(stream);
}

export const preface = Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
export const types = { data: 0, headers: 1, reset: 3, settings: 4, ping: 6, goaway: 7, more: 9 };

export function frame(type, flags, id, payload = "") {
  const head = Buffer.alloc(9);
  head.writeUIntBE(Buffer.byteLength(payload), 0, 3);
  head.writeUInt8(types[type], 3);
  head.writeUInt8(flags, 4);
  head.writeUInt32BE(id, 5);
  return Buffer.concat([head, Buffer.from(payload)]);
}

/** A HEADERS frame with fields that a real client would refuse to send, each under 127 bytes. */
export function head(id, fields, { end = true } = {}) {
  const all = { ":method": "GET", ":scheme": "http", ":authority": "a", ":path": "/", ...fields };
  const literal = (text) => [text.length, ...Buffer.from(text, "latin1")];
  const block = Object.entries(all).flatMap(([name, value]) => [
    0,
    ...literal(name),
    ...literal(value),
  ]);
  return frame("headers", end ? 5 : 4, id, Buffer.from(block));
}

/** A bare connection to "HOST:PORT": {socket, frames, find}. */
export function bare(t, address) {
  const [host, port] = address.split(":");
  const socket = net.connect({ host, port, noDelay: true }).on("error", () => {});
  t.after(() => socket.destroy());
  const frames = [];
  let rest = Buffer.alloc(0);
  socket.on("data", (bytes) => {
    rest = Buffer.concat([rest, bytes]);
    while (rest.length >= 9 && rest.length >= 9 + rest.readUIntBE(0, 3)) {
      const end = 9 + rest.readUIntBE(0, 3);
      frames.push({ type: rest[3], id: rest.readUInt32BE(5), payload: rest.subarray(9, end) });
      rest = rest.subarray(end);
    }
  });
  const find = (type, id = 0) => frames.find((x) => x.type === types[type] && x.id === id);
  return { socket, frames, find };
}
