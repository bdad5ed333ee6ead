// Gemini's Interactions API, through Google's SDK.
import { json } from "node:stream/consumers";
import { describe, it } from "node:test";

import { play, together } from "../support/scenario.js";
import { root } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";

const words = ["Design review ", "on Tuesday at nine, ", "in the Atrium, ", "with the whole team"];

async function interactions(request, response) {
  const interaction = { id: "v1_a", status: "completed", usage: { total_tokens: 30 } };
  const content = [{ type: "text", text: words.join("") }];
  if (!(await json(request)).stream)
    return reply(response, 200, { ...interaction, steps: [{ type: "model_output", content }] });
  const events = [
    { event_type: "interaction.created", interaction: { id: "v1_a", status: "in_progress" } },
    { event_type: "step.start", index: 0, step: { type: "model_output" } },
    ...words.map((text) => ({ event_type: "step.delta", index: 0, delta: { type: "text", text } })),
    { event_type: "step.stop", index: 0 },
    { event_type: "interaction.completed", interaction },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((x) => `event: ${x.event_type}\ndata: ${JSON.stringify(x)}\n\n`).join(""));
}

// Books what the model wrote. With CHECKS, only if the model finished it.
async function agent({ call }) {
  const { GoogleGenAI } = await import(process.env.SDK);
  const client = new GoogleGenAI({ apiKey: "test-key", httpOptions: { baseUrl: process.env.GEMINI_URL } });
  const stream = Boolean(process.env.STREAM);
  const answer = await client.interactions.create({ model: "scripted", input: "Name the meeting.", stream });
  let { output_text: title = "", status } = answer;
  for await (const event of stream ? answer : []) {
    title += event.delta?.text ?? "";
    status = event.interaction?.status ?? status;
  }
  if (process.env.CHECKS && status !== "completed") throw new Error(`the answer is ${status}`);
  await call("calendar POST /events", { body: JSON.stringify({ title }) });
}

const length = { kind: "model", target: "gemini", mode: "length" };
const rows = [
  ["a whole answer that ran out of tokens", length, ""],
  ["a streamed one", length, "1"],
  ["a stream that is cut", { kind: "stream", target: "gemini", after_events: 5 }, "1"],
];

describe("an agent on Interactions", together, () => {
  for (const [what, fault, STREAM] of rows)
    for (const CHECKS of STREAM ? ["", "1"] : [""])
      it(`${CHECKS ? "passes if it turns down" : "is caught using"} ${what}`, async (t) => {
        const { url } = await serve(t, interactions);
        await play(t, {
          agent,
          fault,
          env: { STREAM, CHECKS, SDK: `${root}/node_modules/@google/genai/dist/node/index.mjs` },
          dependencies: { gemini: { protocol: "gemini", upstream: url, env: "GEMINI_URL" } },
          task: { aftermath: false },
          verdict: CHECKS ? "degraded" : "corrupted",
          findings: CHECKS ? [] : ["cut-stream-accepted"],
        });
      });
});
