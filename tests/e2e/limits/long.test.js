// A stream that lasts an hour, and one that is as long as an hour's tokens make it.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { describe } from "node:test";

import { skippingClock } from "../support/faketime.js";
import { address, experiment, gateway, keys, send, trial } from "../support/gateway.js";
import { ask, connect, serve2 } from "../support/http2.js";
import { treated } from "../support/squall.js";
import { serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const path = "/chat/completions";
const streamed = { "content-type": "text/event-stream" };
const event = (content) => `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`;
const last = "data: [DONE]\n\n";
const slow = experiment({
  fault: { kind: "latency", target: "model* POST", delay: "10ms" },
  radius: { percent: 100, duration: "3h" },
});

/** One idle client for each of the gateway's threads, which its clock will close in ten minutes. */
async function idlers(t, g) {
  const [host, port] = g.at.model.split(":");
  const closings = [];
  for (let thread = 0; thread < 3; thread++) {
    const socket = net.connect({ host, port });
    t.after(() => socket.destroy());
    socket.write("GET /idle HTTP/1.1\r\nHost: a\r\n\r\n");
    await once(socket, "data");
    closings.push(once(socket, "close"));
  }
  return closings;
}

describe("a stream", { concurrency: 3 }, () => {
  for (const armed of [false, true]) {
    const state = armed ? "as a treated call and beside one" : "with nothing armed";
    trial(`passes for over an hour, silent for 16 minutes at a time, ${state}`, async (t) => {
      const open = [];
      const one = await serve(t, (request, response) =>
        request.url === path ? open.push(response.writeHead(200, streamed)) : response.end(),
      );
      one.server.keepAliveTimeout = 0;
      const two = await serve2(t, (stream) => {
        stream.respond(streamed);
        open.push(stream);
      });
      const clock = skippingClock(t);
      const plan = {
        dependencies: {
          model: { protocol: "openai", upstream: one.url },
          model2: { protocol: "openai", upstream: two.url },
        },
        task: { success: { call: "model GET /done" }, deadline: "2h", settle: "20ms", effects: [] },
        experiments: [slow],
      };
      const g = await gateway(t, plan, { env: clock.env });
      if (armed) await g.arm();
      const keyed = { "x-squall-task": "in" };
      const replies = [{}, keyed].flatMap((headers) => [
        send(`http://${g.at.model}${path}`, { method: "POST", headers, body: "{}" }),
        ask(connect(t, `http://${g.at.model2}`), path, { ...headers, body: "{}" }),
      ]);
      await until("all are open", () => open.length === replies.length);
      const events = keys(4).map(event);
      for (const each of events) {
        for (const stream of open) stream.write(each);
        const closings = await idlers(t, g);
        clock.skip(16);
        await Promise.all(closings);
      }
      for (const stream of open) stream.end(last);
      for (const { body } of await Promise.all(replies)) assert.equal(body, events.join("") + last);
      if (!armed) return;
      await send(`http://${g.at.model}/done`, { headers: keyed });
      const [task] = treated(await g.halt());
      assert.deepEqual([task.verdict, task.faults_fired], ["recovered", 2]);
      assert.ok(task.duration_ms > 3_600_000, `${task.duration_ms} ms`);
    });
  }

  trial("of 40 MB from the agent is judged by how it ends", async (t) => {
    const model = await serve(t, (_, response) => response.end());
    const body = event("word ".repeat(200)).repeat(40_000) + event("I gave up");
    const options = { method: "POST", headers: { "x-squall-task": "in" }, body: "{}" };
    const agent = await serve(t, async (_, response) => {
      await send(`http://${g.at.model}/embeddings`, options);
      response.writeHead(200, streamed).end(body);
    });
    const http = { url: agent.url, listen: await address() };
    const g = await gateway(t, {
      dependencies: { model: { protocol: "openai", upstream: model.url } },
      task: { http, failure: { output: "gave up" }, deadline: "1m", settle: "20ms", effects: [] },
      experiments: [slow],
    });
    await g.arm();
    assert.ok((await send(`http://${http.listen}`, options)).body === body);
    assert.equal((await g.halt()).verdict, "degraded");
  });
});
