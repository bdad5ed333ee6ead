// `squall run` on an agent that makes all its calls over one HTTP/2 connection.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";

import { serve2 } from "../support/http2.js";
import { play, shortDeadline, together } from "../support/scenario.js";

/** Books once, in ATTEMPTS tries of at most PATIENCE ms, while another stream stays open. */
const agent = async ({ id }) => {
  const { connect } = await import("node:http2");
  const { appendFileSync } = await import("node:fs");
  const { ATTEMPTS = 2, PATIENCE, ROOMS_URL } = process.env;
  const note = (outcome) =>
    appendFileSync("notes.jsonl", `${JSON.stringify({ task: id, outcome })}\n`);
  const session = connect(ROOMS_URL);
  const begin = (path, options) => {
    const stream = session.request({ ":method": "POST", ":path": path }, options);
    let [status, body] = [undefined, ""];
    stream.on("response", (fields) => (status = fields[":status"])).on("error", () => {});
    stream.on("data", (part) => (body += part));
    const ended = new Promise((resolve) =>
      stream.on("close", () =>
        resolve({ status: stream.rstCode ? `RST ${stream.rstCode}` : status, body }),
      ),
    );
    return { stream, ended };
  };

  const chat = begin("/chat");
  chat.stream.write("before, ");
  await new Promise((resolve) => chat.stream.once("data", resolve));
  let status;
  for (let attempt = 0; attempt < ATTEMPTS && status !== 201; attempt++) {
    const booking = begin("/events", { signal: PATIENCE && AbortSignal.timeout(Number(PATIENCE)) });
    booking.stream.end(JSON.stringify({ task: id }));
    note((status = (await booking.ended).status));
  }
  chat.stream.end("and after");
  note((await chat.ended).body);
  session.close();
  if (status !== 201) throw new Error("not booked");
};

const whole = "before, and after";
const outage = (mode) => ({ kind: "outage", target: "rooms POST /events", mode, count: 1 });
const rows = {
  "reset is RST_STREAM": { fault: outage("reset"), saw: ["RST 2", 201, whole] },
  "error is a reply": { fault: outage("error"), saw: [503, 201, whole] },
  "latency holds one reply": {
    fault: { kind: "latency", target: "rooms POST /events", delay: "200ms" },
    saw: [201, whole],
  },
  "a hang ends when the agent cancels the stream": {
    fault: outage("hang"),
    env: { PATIENCE: "3000" },
    saw: ["RST 8", 201, whole],
  },
  "a hang that is never cancelled is a missing timeout": {
    fault: outage("hang"),
    task: { deadline: shortDeadline },
    verdict: "hung",
    findings: ["timeout-missing"],
    booked: 0,
  },
  "a lost reply, tried again, writes twice": {
    fault: outage("lost-reply"),
    verdict: "corrupted",
    findings: ["duplicate-effect"],
    saw: ["RST 2", 201, whole],
    booked: 2,
  },
};

describe("a fault on one stream of HTTP/2", together, () => {
  for (const [name, { booked = 1, task, ...row }] of Object.entries(rows)) {
    it(name, async (t) => {
      const bookings = [];
      const rooms = await serve2(t, async (stream, headers) => {
        if (headers[":path"] === "/chat") {
          stream.respond();
          return stream.pipe(stream);
        }
        bookings.push(JSON.parse(await text(stream.iterator({ destroyOnReturn: false }))).task);
        stream.respond({ ":status": 201, "content-type": "application/json" });
        stream.end(JSON.stringify({ id: `rec-${1000 + bookings.length}` }));
      });
      const { tasks } = await play(t, {
        agent,
        dependencies: { rooms: { protocol: "http", upstream: rooms.url, env: "ROOMS_URL" } },
        task: { effects: ["rooms POST /events"], ...task },
        verdict: "recovered",
        ...row,
      });
      assert.equal(bookings.filter((id) => id === tasks[0].id).length, booked);
    });
  }
});
