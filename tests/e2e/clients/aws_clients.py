"""boto3: the conversation of models.js on Bedrock, and one call in each of AWS's protocols."""

import asyncio
import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

MOST_TURNS = 3
MODEL = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.scripted-v1:0"
PROMPT = "Book the design review."
NAME = "create_event"
CONFIG = Config(
    region_name="eu-west-1",
    retries={"total_max_attempts": 1},
    read_timeout=600,
    signature_version="v4",
)
# A cell whose stream falls silent keeps its thread.
THREADS = ThreadPoolExecutor(200)


def turns(seen):
    for _ in range(MOST_TURNS):
        turn = {"text": "", "calls": [], "stop": None}
        seen["turns"].append(turn)
        yield turn
        if not turn["calls"] or not turn["stop"]:
            return


def converse_whole(client, request, turn):
    reply = client.converse(**request)
    for block in reply["output"]["message"]["content"]:
        turn["text"] += block.get("text", "")
        if reasoning := block.get("reasoningContent"):
            turn["signature"] = reasoning["reasoningText"]["signature"]
        if use := block.get("toolUse"):
            call = {"id": use["toolUseId"], "name": use["name"], "input": json.dumps(use["input"])}
            turn["calls"].append(call)
    turn.update(stop=reply["stopReason"], tokens=reply["usage"]["totalTokens"])


def converse_events(client, request, turn):
    for event in client.converse_stream(**request)["stream"]:
        if use := event.get("contentBlockStart", {}).get("start", {}).get("toolUse"):
            turn["calls"].append({"id": use["toolUseId"], "name": use["name"], "input": ""})
        delta = event.get("contentBlockDelta", {}).get("delta", {})
        turn["text"] += delta.get("text", "")
        if "toolUse" in delta:
            turn["calls"][-1]["input"] += delta["toolUse"]["input"]
        if signature := delta.get("reasoningContent", {}).get("signature"):
            turn["signature"] = signature
        if "messageStop" in event:
            turn["stop"] = event["messageStop"].get("stopReason")
        if "metadata" in event:
            turn["tokens"] = event["metadata"]["usage"]["totalTokens"]


def converse(client, cell, seen):
    messages = [{"role": "user", "content": [{"text": PROMPT}]}]
    tools = [{"toolSpec": {"name": NAME, "inputSchema": {"json": {"type": "object"}}}}]
    request = {"modelId": MODEL, "messages": messages, "toolConfig": {"tools": tools}}
    for turn in turns(seen):
        (converse_whole if cell["how"] == "whole" else converse_events)(client, request, turn)
        for call in turn["calls"]:
            use = {"toolUseId": call["id"], "name": call["name"], "input": {}}
            result = {"toolUseId": call["id"], "content": [{"text": "booked"}]}
            messages.append({"role": "assistant", "content": [{"toolUse": use}]})
            messages.append({"role": "user", "content": [{"toolResult": result}]})


def invoke(client, _cell, seen):
    messages = [{"role": "user", "content": PROMPT}]
    body = {"anthropic_version": "bedrock-2023-05-31", "messages": messages, "tools": [{}]}
    for turn in turns(seen):
        usage = {}
        reply = client.invoke_model_with_response_stream(modelId=MODEL, body=json.dumps(body))
        for chunk in reply["body"]:
            event = json.loads(chunk["chunk"]["bytes"])
            block, delta = event.get("content_block", {}), event.get("delta", {})
            if block.get("type") == "tool_use":
                turn["calls"].append({"id": block["id"], "name": block["name"], "input": ""})
            if delta.get("partial_json"):
                turn["calls"][-1]["input"] += delta["partial_json"]
            if "signature" in delta:
                turn["signature"] = delta["signature"]
            turn["text"] += delta.get("text", "")
            turn["stop"] = delta.get("stop_reason", turn["stop"])
            usage |= event.get("message", event).get("usage", {})
            turn["tokens"] = usage["input_tokens"] + usage["output_tokens"]
        for call in turn["calls"]:
            use = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": "booked"}
            messages.append({"role": "assistant", "content": [use]})
            messages.append({"role": "user", "content": [result]})


def presigned(client, _cell, _seen):
    url = client.generate_presigned_url("get_object", {"Bucket": "notes", "Key": "a b/ü+1.txt"})
    urllib.request.urlopen(url).close()


def threaded(service, work, config=CONFIG):
    async def run(cell, seen):
        client = boto3.client(service, endpoint_url=cell["url"], config=config)
        try:
            await asyncio.get_running_loop().run_in_executor(THREADS, work, client, cell, seen)
        except ClientError as error:
            seen["error"] = {"name": error.response["Error"]["Code"], "class": type(error).__name__}

    return run


def one_call(service, method, **arguments):
    return threaded(service, lambda client, _cell, _seen: getattr(client, method)(**arguments))


S3 = CONFIG.merge(Config(signature_version="s3v4"))
OBJECT = {"Bucket": "notes", "Key": "a b/ü+1.txt", "Body": b"x" * 300_000}
CLIENTS = {
    "converse": threaded("bedrock-runtime", converse),
    "invoke": threaded("bedrock-runtime", invoke),
    "dynamodb": one_call("dynamodb", "put_item", TableName="notes", Item={"id": {"S": "1"}}),
    "sns": one_call("sns", "publish", TopicArn="arn:aws:sns:eu-west-1:1:a", Message="a b+c"),
    "lambda": one_call("lambda", "invoke", FunctionName="a:1", Qualifier="$LATEST", Payload="{}"),
    "cloudwatch": one_call("cloudwatch", "delete_alarms", AlarmNames=["a"]),
    "s3": threaded("s3", lambda client, _cell, _seen: client.put_object(**OBJECT), S3),
    "presigned": threaded("s3", presigned, S3),
}
