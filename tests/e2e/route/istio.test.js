// No cluster runs here. The EnvoyFilter is held to Istio's CRD, and what it adds is run by Envoy.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import Ajv from "ajv";
import yaml from "js-yaml";

import { address, experiment, send, site, trial } from "../support/gateway.js";
import { printed, startProxy } from "../support/proxies.js";
import { root } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

// An API server drops the members that a schema does not list, so here they are errors.
function strict(schema) {
  if (schema.items) strict(schema.items);
  if (!schema.properties) return schema;
  Object.values(schema.properties).forEach(strict);
  return Object.assign(schema, { additionalProperties: false });
}

function validatorFor({ apiVersion, kind }) {
  const crds = yaml.loadAll(fs.readFileSync(path.join(root, "build/proxies/istio-crds.yaml"), "utf8"));
  const { spec } = crds.find((crd) => crd?.spec.names.kind === kind);
  const version = spec.versions.find(({ name, served }) => served && apiVersion === `${spec.group}/${name}`);
  return new Ajv({ format: false }).compile(strict(version.schema.openAPIV3Schema.properties.spec));
}

trial("Istio's EnvoyFilter fits its CRD, and carries a canary whose key has a header of its own", async (t) => {
  const tool = await serve(t, (_, response) => reply(response, 200, {}));
  const front = await address();
  const call = async (headers) => (await send(`http://${front}/`, { headers })).status;
  const agent = await serve(t, async (request, response) => {
    const status = await call({ "x-request-id": request.headers["x-request-id"] });
    reply(response, status, { said: status === 200 ? "booked" : "gave up" });
  });
  const gateway = await site(t, {
    dependencies: { tool: { protocol: "http", upstream: tool.url, front } },
    task: { http: { url: agent.url }, key: { header: "x-request-id" }, effects: [], settle: "20ms" },
    experiments: [experiment()],
  });

  const filter = yaml.load(await printed(gateway, "istio"));
  const isValid = validatorFor(filter);
  assert.ok(isValid(filter.spec), JSON.stringify(isValid.errors));
  assert.ok(!isValid({ configPatches: [{ ...filter.spec.configPatches[0], applyTo: "CLUSTERS" }] }));
  assert.ok(!isValid({ ...filter.spec, selector: {} }));

  const added = (kind) => filter.spec.configPatches.filter(({ applyTo }) => applyTo === kind).map(({ patch }) => patch.value);
  const static_resources = { listeners: added("LISTENER"), clusters: added("CLUSTER") };
  const plain = yaml.load(await printed(gateway, "envoy"));
  assert.deepEqual(static_resources, plain.static_resources);
  await gateway.start();
  await startProxy(t, "envoy", yaml.dump({ ...plain, static_resources }), front);

  const carried = async () => (await gateway.api("GET", "/v1/status")).json.dependencies[0].calls;
  await until("Envoy has found the gateway", async () => (await call({ "x-squall-task": "sq-0" }), (await carried()) > 0));
  const before = await carried();
  for (const headers of [{}, { "x-request-id": "k-99" }, { "x-request-id": "k", "x-squall-task": "sq-0" }])
    assert.equal(await call(headers), 200);
  assert.equal(await carried(), before);
  await gateway.arm("--wait");
  const { verdict, faults_fired } = await gateway.result();
  assert.deepEqual([verdict, faults_fired], ["degraded", 1]);
});
