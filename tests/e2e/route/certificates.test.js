import assert from "node:assert/strict";
import https from "node:https";

import { certificate } from "../support/certificates.js";
import { address, experiment, gateway, send, trial } from "../support/gateway.js";
import { reply, serve } from "../support/upstreams.js";

trial("squall shows a client certificate to upstreams, and demands one on its listeners", async (t) => {
  const [server, squall, renewed, agent, stranger] = ["IP:127.0.0.1", "DNS:squall", "DNS:renewed", "DNS:agent", "DNS:stranger"].map((name) => certificate(t, name));
  const demanding = { ...server, ca: [squall.cert, renewed.cert], requestCert: true };
  const tool = await serve(t, (request, response) => reply(response, 200, request.socket.getPeerCertificate().subjectaltname), demanding);
  const as = (client, options) => ({ ca: server.cert, cert: client?.cert, key: client?.key, ...options });
  const own = await serve(t, async (request, response) => {
    const id = request.headers["x-squall-task"];
    const { status } = await send(`https://${site.at.tool}/`, as(agent, { headers: id && { "x-squall-task": id } }));
    reply(response, status, { said: status === 200 ? "booked" : "gave up" });
  }, demanding);

  const tls = { cert: server.file, key: "server.key", client_ca: agent.file };
  const onward = { ca: server.file, client_cert: { cert: "squall.pem", key: "squall.key" } };
  const entry = await address();
  const plan = {
    dependencies: {
      tool: { protocol: "http", upstream: tool.url, tls, ...onward },
      bare: { protocol: "http", upstream: tool.url, ca: server.file },
    },
    task: { http: { url: own.url, listen: entry, tls, ...onward }, effects: [], settle: "20ms" },
    experiments: [experiment()],
  };
  const files = { "server.key": server.key, "squall.pem": squall.cert, "squall.key": squall.key };
  const site = await gateway(t, plan, { files });

  // The second request resumes the first one's TLS session.
  const resuming = new https.Agent();
  for (const at of [site.at.tool, entry]) {
    for (let i = 0; i < 2; i++) assert.equal((await send(`https://${at}/`, as(agent, { agent: resuming }))).status, 200);
    for (const client of [undefined, stranger]) await assert.rejects(send(`https://${at}/`, as(client)));
  }
  assert.notEqual((await send(`http://${site.at.bare}/`).catch(() => ({}))).status, 200);
  await site.arm("--wait");

  const shown = async () => JSON.parse((await send(`https://${site.at.tool}/`, as(agent))).body);
  assert.equal(await shown(), "DNS:squall");
  site.folder.write("squall.pem", renewed.cert);
  const mismatched = await site.folder.squall(["check"]);
  assert.equal(mismatched.code, 2);
  assert.match(mismatched.stderr, /cannot use .*squall\.key as the certificate's key/);
  site.folder.write("squall.key", renewed.key);
  site.served.child.kill("SIGHUP");
  await site.served.logged("reloaded");
  assert.equal(await shown(), "DNS:renewed");
});
