// Streams an answer from Bedrock, and saves it in DynamoDB. With CAREFUL it first checks that the
// model came to an end. The SDK has no client for DynamoDB here, so its signer makes that call.
import { createHash, createHmac } from "node:crypto";

import { BedrockRuntime } from "@aws-sdk/client-bedrock-runtime";
import { SignatureV4 } from "@smithy/signature-v4";

const model = new BedrockRuntime({ maxAttempts: 1 });

class Sha256 {
  constructor(key) {
    this.hash = key ? createHmac("sha256", key) : createHash("sha256");
  }
  update = (data) => this.hash.update(data);
  digest = async () => this.hash.digest();
}

async function save(text) {
  const url = new URL(process.env.AWS_ENDPOINT_URL_DYNAMODB);
  const { credentials, region } = model.config;
  const request = await new SignatureV4({ credentials, region, service: "dynamodb", sha256: Sha256 }).sign({
    method: "POST",
    path: "/",
    headers: {
      host: url.host,
      "content-type": "application/x-amz-json-1.0",
      "x-amz-target": "DynamoDB_20120810.PutItem",
    },
    body: JSON.stringify({ TableName: "notes", Item: { text: { S: text } } }),
  });
  if (!(await fetch(url, request)).ok) throw new Error("the note was not saved");
}

try {
  const messages = [{ role: "user", content: [{ text: "Write a note about the design review." }] }];
  const { stream } = await model.converseStream({ modelId: "amazon.scripted-v1:0", messages });
  let [text, stop] = ["", ""];
  for await (const { contentBlockDelta, messageStop } of stream) {
    text += contentBlockDelta?.delta.text ?? "";
    stop ||= messageStop?.stopReason;
  }
  if (process.env.CAREFUL && stop !== "end_turn") throw new Error("the answer is unfinished");
  await save(text);
  console.log("Saved the note.");
} catch (error) {
  console.log(`gave up: ${error.message}`);
  process.exitCode = 1;
}
model.destroy();
