// What is done to the gateway and its upstreams while the traffic flows.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { until } from "../e2e/support/wait.js";
import { planOf } from "./plan.js";

/** A result has only digests of live tasks' keys. */
async function volunteersById(gateway, tally) {
  const known = new Set(tally.keyOf.values());
  const unasked = [...tally.volunteers].filter((key) => !known.has(key));
  while (unasked.length > 0) {
    const keys = unasked.splice(0, 1000);
    const { json } = await gateway.api("POST", "/v1/task-ids", JSON.stringify({ keys }));
    json.ids.forEach((id, i) => tally.keyOf.set(id, keys[i]));
  }
  return tally.keyOf;
}

/** Arms each of `names` in turn. Most are halted, and the rest run until a rule stops them. */
export async function experiment({ gateway, tally }, dice, going, names) {
  while (going()) {
    const name = names.shift();
    names.push(name);
    const route = `/v1/experiments/${name}`;
    const asked = JSON.stringify({ seed: dice.between(1, 1e9) });
    const armed = await gateway.api("POST", `${route}/arm`, asked);
    assert.equal(armed.status, 201, armed.body);
    const haltAt = dice.chance(0.7) ? Date.now() + dice.between(500, 4000) : Infinity;
    const result = await until(
      `${name} is judged`,
      async () => {
        await sleep(250);
        if (Date.now() > haltAt || !going())
          assert.equal((await gateway.api("POST", `${route}/halt`)).status, 200);
        const { status, json } = await gateway.api("GET", `/v1/runs/${armed.json.run}`);
        return status === 200 && json.experiments[0];
      },
      90_000,
    );
    const treated = result.tasks.filter(({ group }) => group === "treatment");
    const keyOf = await volunteersById(gateway, tally);
    tally.runs.push({
      name,
      treated: treated.map(({ id, faults_fired }) => ({ id: keyOf.get(id) ?? id, faults_fired })),
    });
    // So that the gateway is at times wholly unarmed.
    await dice.pause(0, 2500);
  }
}

/** Reloads a file that is `planOf` with those `changes`, or a broken one. */
export async function reload(world, changes, broken = false) {
  const { gateway, tally } = world;
  gateway.folder.plan(broken ? "dependencies: [" : planOf(world, changes));
  gateway.served.child.kill("SIGHUP");
  const count = tally.count(broken ? "reloads of a broken file" : "reloads");
  await gateway.served.logged(broken ? "reload-failed" : "reloaded", count);
}

export async function reloadAtRandom(world, dice, going) {
  while (going()) {
    await reload(world, { twin: dice.chance(0.5), spare: dice.chance(0.5) }, dice.chance(0.2));
    await dice.pause(1000, 4000);
  }
}

export async function killUpstreams({ upstreams, tally }, dice, going) {
  const mortals = Object.values(upstreams).filter(({ kill }) => kill);
  do {
    await dice.pause(1000, 4000);
    const victim = dice.pick(mortals);
    await victim.kill();
    tally.count("upstreams killed");
    await dice.pause(0, 800);
    await victim.start();
  } while (going());
}
