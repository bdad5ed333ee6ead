// The conversation of models.js on AWS's SDK for JavaScript, which speaks HTTP/2 to Bedrock.
import { BedrockRuntime } from "@aws-sdk/client-bedrock-runtime";

const mostTurns = 3;
// Its colon is encoded once in the path, and twice in what is signed.
const modelId = "anthropic.claude-scripted-v1:0";
const prompt = "Book the design review.";
const name = "create_event";
const clientAt = (endpoint) => new BedrockRuntime({ endpoint, region: "eu-west-1", maxAttempts: 1 });

async function talk(seen, step) {
  for (let i = 0; i < mostTurns; i++) {
    const turn = { text: "", calls: [], stop: null };
    seen.turns.push(turn);
    await step(turn);
    if (turn.calls.length === 0 || !turn.stop) return;
  }
}

function converse({ url, how }, seen) {
  const client = clientAt(url);
  const messages = [{ role: "user", content: [{ text: prompt }] }];
  const toolConfig = { tools: [{ toolSpec: { name, inputSchema: { json: { type: "object" } } } }] };
  const request = { modelId, messages, toolConfig };

  async function whole(turn) {
    const { output, stopReason, usage } = await client.converse(request);
    for (const { text, toolUse: use, reasoningContent } of output.message.content) {
      turn.text += text ?? "";
      turn.signature ??= reasoningContent?.reasoningText.signature;
      if (use) turn.calls.push({ id: use.toolUseId, name: use.name, input: JSON.stringify(use.input) });
    }
    Object.assign(turn, { stop: stopReason, tokens: usage.totalTokens });
  }
  async function events(turn) {
    for await (const event of (await client.converseStream(request)).stream) {
      const use = event.contentBlockStart?.start.toolUse;
      const { text, toolUse, reasoningContent } = event.contentBlockDelta?.delta ?? {};
      if (use) turn.calls.push({ id: use.toolUseId, name: use.name, input: "" });
      if (toolUse) turn.calls.at(-1).input += toolUse.input;
      turn.text += text ?? "";
      turn.signature ??= reasoningContent?.signature;
      turn.stop ??= event.messageStop?.stopReason ?? null;
      turn.tokens ??= event.metadata?.usage.totalTokens;
    }
  }
  return talk(seen, async (turn) => {
    await (how === "whole" ? whole : events)(turn);
    for (const { id: toolUseId, name } of turn.calls)
      messages.push(
        { role: "assistant", content: [{ toolUse: { toolUseId, name, input: {} } }] },
        { role: "user", content: [{ toolResult: { toolUseId, content: [{ text: "booked" }] } }] },
      );
  });
}

function invoke({ url, how }, seen) {
  const client = clientAt(url);
  const messages = [{ role: "user", content: prompt }];
  const body = { anthropic_version: "bedrock-2023-05-31", messages, tools: [{ name }] };
  const request = () => ({ modelId, body: JSON.stringify(body) });
  const read = (bytes) => JSON.parse(Buffer.from(bytes));
  const tokens = (usage) => usage.input_tokens + usage.output_tokens;

  async function whole(turn) {
    const message = read((await client.invokeModel(request())).body);
    for (const { type, text, id, name, input, signature } of message.content) {
      turn.text += text ?? "";
      turn.signature ??= signature;
      if (type === "tool_use") turn.calls.push({ id, name, input: JSON.stringify(input) });
    }
    Object.assign(turn, { stop: message.stop_reason, tokens: tokens(message.usage) });
  }
  async function events(turn) {
    let usage;
    for await (const { chunk } of (await client.invokeModelWithResponseStream(request())).body) {
      const { content_block: block, delta = {}, ...event } = read(chunk.bytes);
      if (block?.type === "tool_use") turn.calls.push({ id: block.id, name: block.name, input: "" });
      if (delta.partial_json) turn.calls.at(-1).input += delta.partial_json;
      turn.text += delta.text ?? "";
      turn.signature ??= delta.signature;
      turn.stop = delta.stop_reason ?? turn.stop;
      usage = { ...usage, ...event.message?.usage, ...event.usage };
      turn.tokens = tokens(usage);
    }
  }
  return talk(seen, async (turn) => {
    await (how === "whole" ? whole : events)(turn);
    for (const { id, name } of turn.calls)
      messages.push(
        { role: "assistant", content: [{ type: "tool_use", id, name, input: {} }] },
        { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: "booked" }] },
      );
  });
}

export default { converse, invoke };
