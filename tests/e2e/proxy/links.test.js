// `squall run` passes no agent that follows a link in a reply past the proxy.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { together } from "../support/scenario.js";
import { project } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";

/**
 * A project whose agent reads a first page, sets $next to the link in it, and then runs `then`. The
 * link leads back to the same server, or with `elsewhere` to one that is no dependency.
 */
async function paging(t, then, { elsewhere, dependency, task } = {}) {
  const other = await serve(t, (_, response) => reply(response, 200, {}));
  const rooms = await serve(t, ({ url }, response) => {
    if (url === "/moved") return response.writeHead(301, { location: `${rooms.url}/2` }).end();
    reply(response, 200, { next: `${elsewhere ? other.url : rooms.url}/2` });
  });
  const first = `next=$(curl -sf --retry 1 "$ROOMS_URL/1" | cut -d '"' -f 4)`;
  return project(t, {
    dependencies: { rooms: { protocol: "http", upstream: rooms.url, env: "ROOMS_URL", ...dependency } },
    agent: { command: `${first} && ${then} && echo done` },
    task: { settle: "20ms", effects: [], ...task?.(rooms.url) },
    experiments: [
      {
        name: "it",
        question: "Does it outlast one error?",
        fault: { kind: "outage", target: "rooms GET /1", mode: "error", count: 1 },
      },
    ],
  });
}

async function run(...args) {
  const ended = await (await paging(...args)).run();
  return { ...ended, ...ended.experiments.it };
}

describe("an agent that is given a link", together, () => {
  const follows = 'curl -sf "$next"';
  const unseen = {
    "follows it": [follows, {}, /`intercept: true` to the dependency rooms/],
    "follows it, and the server closes first": [`${follows} -H 'Connection: close'`, {}, /rooms/],
    "follows it only after the fault": [
      `{ mkdir control || ${follows}; }`,
      { task: () => ({ aftermath: false }) },
      /rooms/,
    ],
    "follows it to another server": [follows, { elsewhere: true }, /under `dependencies`/],
  };
  for (const [name, [then, options, advice]] of Object.entries(unseen)) {
    it(`is inconclusive if it ${name}`, async (t) => {
      const got = await run(t, then, options);
      assert.deepEqual([got.code, got.verdict], [3, "inconclusive"], got.output);
      assert.match(got.reason, /Calls went unseen: a reply of rooms linked to 127\.0\.0\.1:\d+/);
      assert.match(got.advice, advice);
    });
  }

  const seen = {
    "takes only its path": ['curl -sf -X POST "$ROOMS_URL/$(basename "$next")"'],
    "follows a redirect": ['curl -sfL "$ROOMS_URL/moved"'],
    "follows it under `intercept`": [follows, { dependency: { intercept: true } }],
    "leaves it, while `reset` and `verify` call the server": [
      "true",
      { task: (url) => ({ reset: `curl -sf ${url}`, verify: `curl -sf ${url}` }) },
    ],
  };
  for (const [name, [then, options]] of Object.entries(seen)) {
    it(`passes if it ${name}`, async (t) => {
      const got = await run(t, then, options);
      assert.deepEqual([got.code, got.verdict], [0, "recovered"], got.output);
    });
  }

  it("is not blamed for the connections of trials that run beside it", async (t) => {
    const folder = await paging(t, 'sleep 0.1 && curl -sf "$ROOMS_URL/2"', {
      task: () => ({ deadline: "3s" }),
    });
    const { stdout, output } = await folder.squall(["explore", "--jobs", "3", "--json", "-"]);
    assert.equal(JSON.parse(stdout).exploration.jobs, 3, output);
    assert.doesNotMatch(output, /went unseen/);
  });
});
