// How squall's own HTTP requests travel. `publish` stands for the webhook too: they share a client.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { certificate } from "../support/certificates.js";
import { checkout } from "../support/commons.js";
import { project } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const token = "squall_0123456789ab_secret";

/** A server that keeps the Authorization field of each request in `seen`. */
async function recording(t, respond, tls) {
  const seen = [];
  const handler = (request, response) => {
    seen.push(request.headers.authorization);
    request.resume().on("end", () => respond(response));
  };
  return { ...(await serve(t, handler, tls)), seen };
}

const accept = (response) => reply(response, 201, { page: "runs/1.html" });

/** Makes one run, and returns a function that publishes it. */
async function publisher(t) {
  const here = await checkout(t);
  await here.run(1);
  return (code, url, env) =>
    here.exits(code, ["publish", "--to", url, "--project", "shop"], { SQUALL_TOKEN: token, ...env });
}

const proxyVariables = (url) => ({
  ...{ http_proxy: url, HTTP_PROXY: url, all_proxy: url, ALL_PROXY: url },
  ...{ no_proxy: "", NO_PROXY: "" },
});

describe("squall's own requests", () => {
  it("send the token only to a server whose certificate is trusted, and is for that host", async (t) => {
    const publish = await publisher(t);
    const [right, wrong] = ["IP:127.0.0.1", "DNS:other.test"].map((name) => certificate(t, name));
    const commons = await recording(t, accept, right);
    const impostor = await recording(t, accept, wrong);

    assert.match((await publish(3, commons.url)).stderr, /certificate is not trusted/);
    const refused = await publish(3, impostor.url, { SSL_CERT_FILE: wrong.file });
    assert.match(refused.stderr, /for another host/);
    assert.deepEqual([...commons.seen, ...impostor.seen], []);

    await publish(0, commons.url, { SSL_CERT_FILE: right.file });
    assert.deepEqual(commons.seen, [`Bearer ${token}`]);
  });

  it("follow no redirect", async (t) => {
    const publish = await publisher(t);
    const elsewhere = await recording(t, accept);
    const commons = await recording(t, (response) =>
      response.writeHead(307, { location: elsewhere.url }).end(),
    );
    const { output } = await publish(2, commons.url);
    assert.match(output, /answered 307/);
    assert.ok(!output.includes(token));
    assert.deepEqual(elsewhere.seen, []);
  });

  it("ignore proxy variables", async (t) => {
    const proxy = await recording(t, accept);
    const commons = await recording(t, accept);
    await (await publisher(t))(0, commons.url, proxyVariables(proxy.url));

    const gateway = await recording(t, (response) => reply(response, 200, { halted: [] }));
    const env = { ...proxyVariables(proxy.url), SQUALL_ADMIN_TOKEN: "admin-secret" };
    const halt = await project(t).squall(["halt", "--admin", `127.0.0.1:${gateway.port}`], { env });
    assert.equal(halt.code, 0, halt.output);
    assert.deepEqual([commons.seen.length, gateway.seen, proxy.seen], [1, ["Bearer admin-secret"], []]);
  });

  it("keep only the start of an oversized reply", async (t) => {
    const padded = { page: "runs/1.html", padding: "x".repeat(100_000) };
    const commons = await recording(t, (response) => reply(response, 201, padded));
    const { stderr } = await (await publisher(t))(2, commons.url);
    assert.match(stderr, /does not look like a squall commons/);
  });

  it("end at Ctrl-C while the server says nothing", async (t) => {
    const silent = await recording(t, () => {});
    const { child, ended } = project(t).start(["halt", "--admin", `127.0.0.1:${silent.port}`]);
    await until("the request has arrived", () => silent.seen.length > 0);
    child.kill("SIGINT");
    assert.equal((await ended).code, 130);
  });
});
