// With nothing armed: replies that break HTTP's syntax, and fields that name a server's address.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { describe } from "node:test";
import { promisify } from "node:util";

import { certificate } from "../support/certificates.js";
import { address, gateway, send, trial } from "../support/gateway.js";
import { ask, connect } from "../support/http2.js";
import { together } from "../support/scenario.js";
import { serve } from "../support/upstreams.js";

async function before(t, handler) {
  const upstream = await serve(t, handler);
  const { at } = await gateway(t, { dependencies: { up: { protocol: "http", upstream: upstream.url } } });
  return { direct: upstream.url, through: `http://${at.up}` };
}

describe("a reply", together, () => {
  const sized = (fields, start = "HTTP/1.1 200 OK") => `${start}\r\n${fields}\r\nContent-Length: 2\r\n\r\nok`;
  const chunked = (fields, body = "2\r\nok\r\n0\r\n\r\n", start = "HTTP/1.1 200 OK") =>
    `${start}\r\nTransfer-Encoding: chunked\r\n${fields}\r\n\r\n${body}`;
  const saying = (replies) => ({ url, socket }) => socket.end(replies[url.slice(1)], "latin1");

  trial("that curl reads directly reaches even a strict client", async (t) => {
    const replies = [
      "HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
      ...["A: b\r\n c", "A : b", "A: b\x01c", "A: b\r", "Connection: a b;="].map((x) => sized(x)),
      ...["Transfer-Encoding: identity", "Content-Length: 2, 2", "Content-Length: +2"].map((x) => sized(x)),
      ...["HTTP/1.1  200  OK", "HTTP/1.1 200OK", "HTTP/2 200", "http/1.1 200 OK"].map((x) => sized("A: b", x)),
      ...["Content-Length: 99", "Transfer-Encoding: chunked"].map((x) => chunked(x)),
      ...["2 \r\nok\r\n0 \r\n\r\n", "2\nok\n0\nA: b\n\n"].map((x) => chunked("A: b", x)),
      chunked("A: b", undefined, "HTTP/1.0 200 OK"),
    ];
    const { direct, through } = await before(t, saying(replies));
    const session = connect(t, through);
    for (const [index, reply] of replies.entries()) {
      const curl = await promisify(execFile)("curl", ["--silent", "--noproxy", "*", `${direct}/${index}`]);
      const got = [await send(`${through}/${index}`), await ask(session, `/${index}`)];
      assert.deepEqual([curl.stdout, ...got.map(({ body }) => body)], ["ok", "ok", "ok"], reply);
    }
  });

  trial("whose status or length cannot be known gets 502", async (t) => {
    const replies = [sized("Content-Length: 1"), sized("Content-Length: -2"), sized("A: b", "ICY 200 OK")];
    const { through } = await before(t, saying(replies));
    for (const [index, reply] of replies.entries())
      assert.equal((await send(`${through}/${index}`)).status, 502, reply);
  });

  trial("of HTTP/1.0 promises no keep-alive that squall would break", async (t) => {
    const { through } = await before(t, saying([sized("Connection: keep-alive", "HTTP/1.0 200 OK")]));
    const { headers } = await send(`${through}/0`, { headers: { connection: "keep-alive" } });
    assert.equal(headers.connection, "close");
  });
});

describe("an address", together, () => {
  const redirects = ({ headers }, response) => {
    const own = `http://${headers.host}`;
    response.writeHead(302, { location: `${own}/next`, link: `<${own}/2>; rel=next` });
    response.end(JSON.stringify({ host: headers.host, origin: headers.origin }));
  };

  trial("of a dependency is the one that each side knows", async (t) => {
    const { direct, through } = await before(t, redirects);
    const asked = { host: "squall.test:81", origin: "http://squall.test:81" };
    const { headers, body } = await send(through, { headers: asked });
    assert.deepEqual(JSON.parse(body), { host: new URL(direct).host, origin: direct });
    assert.equal(headers.location, "http://squall.test:81/next");
    assert.equal(headers.link, "<http://squall.test:81/2>; rel=next");
    assert.equal((await ask(connect(t, through), "/")).headers.location, `${through}/next`);
  });

  for (const scheme of ["http", "https"]) {
    trial(`of the agent is the one that its user called, over ${scheme}`, async (t) => {
      const [agent, listen] = [await serve(t, redirects), await address()];
      const { key, cert } = certificate(t, "DNS:help.test");
      const tls = scheme === "https" ? { cert: "cert.pem", key: "key.pem" } : undefined;
      const plan = {
        dependencies: { up: { protocol: "http", upstream: agent.url } },
        task: { http: { url: agent.url, listen, tls }, payload: "{}" },
      };
      await gateway(t, plan, { files: { "cert.pem": cert, "key.pem": key } });
      const asked = { host: "help.test", origin: `${scheme}://help.test` };
      const { headers, body } = await send(`${scheme}://${listen}`, { headers: asked, ca: cert });
      assert.deepEqual(JSON.parse(body), asked);
      assert.equal(headers.location, `${scheme}://help.test/next`);
    });
  }
});
