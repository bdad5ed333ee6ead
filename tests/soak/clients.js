// One exchange in each protocol. Each gives what came back, or throws. None retries what was sent.
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import { text } from "node:stream/consumers";

import amqp from "amqplib";
import Redis from "ioredis";

const ignore = () => {};

function accepted(status, body) {
  if (status !== 200) throw new Error(`status ${status}: ${body.slice(0, 200)}`);
  return body;
}

/** Clients of the gateway at `at`, which tasks share, as an agent's do. */
export function clientsOf(at, ca) {
  // After a reload that moves an upstream, the gateway closes a connection that is idle for 2 s.
  const kept = { keepAlive: true, timeout: 500 };
  const pools = { "http:": new http.Agent(kept), "https:": new https.Agent(kept) };
  const sessions = new Map();
  const originOf = (name) => `${name === "secure" ? "https" : "http"}://${at[name]}`;
  let redis, broker;

  function sessionOf(name) {
    const known = sessions.get(name);
    if (known && !known.closed && !known.destroyed) return known;
    const session = http2.connect(originOf(name), { ca, maxSessionMemory: 500 });
    return sessions.set(name, session.on("error", ignore)).get(name);
  }

  async function connectBroker() {
    const connection = await amqp.connect(`amqp://${at.broker}`, { noDelay: true });
    const channel = await connection.on("error", ignore).createConfirmChannel();
    const { queue } = await channel.assertQueue("", { exclusive: true });
    const deliver = (message) => {
      channel.ack(message);
      channel.emit(message.properties.messageId, `${message.content}`);
    };
    await channel.consume(queue, deliver);
    return { connection, channel, queue, sent: 0 };
  }

  const self = {
    originOf,

    async http1(name, { path, headers, body, keepAlive, chunked }) {
      const url = new URL(path, originOf(name));
      const options = { method: "POST", headers, ca, agent: keepAlive && pools[url.protocol] };
      const request = (name === "secure" ? https : http).request(url, options).on("error", ignore);
      if (chunked) request.write(body);
      const [response] = await once(request.end(chunked ? undefined : body), "response");
      return accepted(response.statusCode, await text(response));
    },

    http2(name, { path, headers, body, chunked }) {
      const session = sessionOf(name);
      const length = !chunked && { "content-length": body.length };
      const stream = session.request({ ":method": "POST", ":path": path, ...headers, ...length });
      let [status, got] = [0, ""];
      stream.setEncoding("utf8").on("error", ignore);
      stream.on("response", (fields) => (status = fields[":status"]));
      stream.on("data", (piece) => (got += piece)).end(body);
      return new Promise((resolve) => stream.on("close", resolve)).then(() => {
        // A request that had not left when GOAWAY came is refused by the client's own library.
        if (session.closed && stream.rstCode === http2.constants.NGHTTP2_REFUSED_STREAM)
          return self.http2(name, { path, headers, body, chunked });
        if (stream.rstCode) throw new Error(`RST_STREAM ${stream.rstCode}`);
        return accepted(status, got);
      });
    },

    /** A connection is one upstream process's, so each `life` of it gets another. */
    async redis(life, name, value) {
      if (redis?.life !== life) {
        redis?.client.disconnect();
        const options = { retryStrategy: null, enableReadyCheck: false };
        redis = { life, client: new Redis(`redis://${at.cache}`, options).on("error", ignore) };
      }
      const { client } = redis;
      return (await Promise.all([client.set(name, value, "EX", 60), client.getdel(name)]))[1];
    },

    async amqp(body) {
      const own = await (broker ??= connectBroker());
      const messageId = `message-${own.sent++}`;
      const delivered = new Promise((resolve) => own.channel.once(messageId, resolve));
      const refusal = await new Promise((resolve) =>
        own.channel.sendToQueue(own.queue, Buffer.from(body), { messageId }, resolve),
      );
      if (refusal) throw refusal;
      return delivered;
    },

    async close() {
      for (const each of [...Object.values(pools), ...sessions.values()]) each.destroy();
      redis?.client.disconnect();
      await broker?.then(({ connection }) => connection.close()).catch(ignore);
    },
  };
  return self;
}
