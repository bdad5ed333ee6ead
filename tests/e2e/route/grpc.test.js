import assert from "node:assert/strict";

import grpc from "@grpc/grpc-js";

import { address, site, trial } from "../support/gateway.js";
import { printed, startProxy } from "../support/proxies.js";
import { grpcServer } from "../support/stream-servers.js";
import { until } from "../support/wait.js";

trial("Envoy and HAProxy route gRPC by its metadata, and nginx is refused", async (t) => {
  const parcels = { protocol: "grpc", upstream: `http://${await grpcServer(t)}`, front: "${FRONT}" };
  const env = { FRONT: await address() };
  const gateway = await site(t, { dependencies: { parcels } }, { env });
  await gateway.start();
  const carried = async () => (await gateway.api("GET", "/v1/status")).json.dependencies[0].calls;

  const callers = [];
  for (const name of ["envoy", "haproxy"]) {
    const FRONT = await address();
    await startProxy(t, name, await printed(gateway, name, { FRONT }), FRONT);
    const client = new grpc.Client(FRONT, grpc.credentials.createInsecure());
    t.after(() => client.close());
    const same = (bytes) => bytes;
    function call(id) {
      const metadata = new grpc.Metadata();
      metadata.set("x-squall-task", id);
      return new Promise((resolve) =>
        client.makeUnaryRequest("/depot.Reports/Missing", same, same, Buffer.from("7"), metadata, ({ details }) => resolve(details)),
      );
    }
    callers.push(call);
    const before = await carried();
    assert.deepEqual([await call("user-99"), await carried()], ["no such parcel", before]);
    await until(`${name} sends squall a canary`, async () => {
      assert.equal(await call("sq-0"), "no such parcel");
      return (await carried()) > before;
    });
  }
  gateway.served.child.kill("SIGKILL");
  for (const call of callers) await until("the canary goes direct", async () => (await call("sq-0")) === "no such parcel");

  const { code, stderr } = await gateway.squall("route", "nginx");
  assert.equal(code, 2);
  assert.match(stderr, /parcels needs HTTP\/2/);
});
