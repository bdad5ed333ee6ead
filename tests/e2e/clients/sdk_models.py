"""The conversation of models.js on openai, anthropic and openai-agents."""

import json

import agents
import anthropic
import openai

MOST_TURNS = 3
KEY = "not-a-real-key"
PROMPT = "Book the design review."
NAME = "create_event"
SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}

# Cells share these clients' pools, as building one takes long.
OPENAI = openai.AsyncOpenAI(api_key=KEY, base_url="http://127.0.0.1")
ANTHROPIC = anthropic.AsyncAnthropic(api_key=KEY, base_url="http://127.0.0.1")
VERTEX = anthropic.AsyncAnthropicVertex(
    region="europe-west1", project_id="calendar", access_token=KEY, base_url="http://127.0.0.1"
)
agents.set_tracing_disabled(True)


def begin(seen):
    turn = {"text": "", "calls": [], "stop": None, "raw": []}
    seen["turns"].append(turn)
    return turn


def turns(seen):
    """Yields a turn to fill in, for as long as the last one called a tool."""
    for _ in range(MOST_TURNS):
        turn = begin(seen)
        yield turn
        if not (turn["calls"] and turn["stop"]):
            return


def keep(turn, reply):
    raw = reply.model_dump(mode="json", exclude_none=True, warnings=False)
    turn["raw"].append(raw)
    return raw


def add_chat(turn, reply):
    raw = keep(turn, reply)
    for choice in raw["choices"]:
        said = choice.get("delta") or choice.get("message") or {}
        turn["text"] += said.get("content", "")
        if said.get("refusal"):
            turn["refusal"] = True
        for call in said.get("tool_calls", []):
            if "id" in call:
                turn["calls"].append(
                    {"id": call["id"], "name": call["function"]["name"], "input": ""}
                )
            turn["calls"][-1]["input"] += call["function"].get("arguments", "")
        turn["stop"] = choice.get("finish_reason", turn["stop"])
    if "usage" in raw:
        turn["tokens"] = raw["usage"]["total_tokens"]


async def chat(cell, seen):
    api = OPENAI.with_options(base_url=cell["url"]).chat.completions
    messages = [{"role": "user", "content": PROMPT}]
    tools = [{"type": "function", "function": {"name": NAME, "parameters": SCHEMA}}]
    request = {"model": "scripted", "messages": messages, "tools": tools}
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    for turn in turns(seen):
        if cell["how"] == "whole":
            add_chat(turn, await api.create(**request))
        else:
            async for chunk in await api.create(**request, **streamed):
                add_chat(turn, chunk)
        for call in turn["calls"]:
            function = {"name": call["name"], "arguments": call["input"]}
            called = {"id": call["id"], "type": "function", "function": function}
            messages.append({"role": "assistant", "tool_calls": [called]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "booked"})


def add_output(turn, items):
    for item in items:
        if item["type"] == "function_call":
            call = {"id": item["call_id"], "name": item["name"], "input": item["arguments"]}
            turn["calls"].append(call)
        for part in item["content"] if item["type"] == "message" else []:
            turn["text"] += part.get("text", "")
            if part["type"] == "refusal":
                turn["refusal"] = True


async def responses(cell, seen):
    api = OPENAI.with_options(base_url=cell["url"]).responses
    items = [{"role": "user", "content": PROMPT}]
    tools = [{"type": "function", "name": NAME, "parameters": SCHEMA}]
    request = {"model": "scripted", "input": items, "tools": tools}
    for turn in turns(seen):
        if cell["how"] == "whole":
            raw = keep(turn, await api.create(**request))
        else:
            async with api.stream(**request) as stream:
                raw = keep(turn, await stream.get_final_response())
        add_output(turn, raw["output"])
        turn["stop"] = raw.get("incomplete_details", {}).get("reason", raw["status"])
        turn["tokens"] = raw.get("usage", {}).get("total_tokens")
        for call in turn["calls"]:
            of = {"call_id": call["id"]}
            called = {"name": call["name"], "arguments": call["input"]}
            items.append({"type": "function_call", **of, **called})
            items.append({"type": "function_call_output", **of, "output": "booked"})


async def messages(cell, seen):
    api = (VERTEX if cell.get("cloud") else ANTHROPIC).with_options(base_url=cell["url"]).messages
    said = [{"role": "user", "content": PROMPT}]
    tools = [{"name": NAME, "input_schema": SCHEMA}]
    request = {"model": "scripted", "max_tokens": 1024, "messages": said, "tools": tools}
    for turn in turns(seen):
        if cell["how"] == "whole":
            raw = keep(turn, await api.create(**request))
        else:
            async with api.stream(**request) as stream:
                raw = keep(turn, await stream.get_final_message())
        for block in raw["content"]:
            turn["text"] += block.get("text", "")
            if block["type"] == "tool_use":
                text = json.dumps(block["input"])
                turn["calls"].append({"id": block["id"], "name": block["name"], "input": text})
        turn["stop"] = raw.get("stop_reason")
        turn["tokens"] = raw["usage"]["input_tokens"] + raw["usage"]["output_tokens"]
        results = [
            {"type": "tool_result", "tool_use_id": call["id"], "content": "booked"}
            for call in turn["calls"]
        ]
        said.append({"role": "assistant", "content": raw["content"]})
        said.append({"role": "user", "content": results})


class Notes(agents.RunHooks):
    """openai-agents shows its hooks each reply, but not why it stopped."""

    async def on_llm_start(self, context, *_):
        begin(context.context)

    async def on_llm_end(self, context, _agent, response):
        turn = context.context["turns"][-1]
        add_output(turn, [keep(turn, item) for item in response.output])
        turn.update(stop="unsaid", tokens=response.usage.total_tokens)


@agents.function_tool(strict_mode=False)
async def create_event(context: agents.RunContextWrapper, title: str, minutes: int = 0) -> str:
    context.context["ran"].append({"title": title, "minutes": minutes})
    return "booked"


async def runner(cell, seen):
    seen["ran"] = []
    model = agents.OpenAIResponsesModel("scripted", OPENAI.with_options(base_url=cell["url"]))
    agent = agents.Agent(name="scheduler", model=model, tools=[create_event])
    options = {"context": seen, "hooks": Notes(), "max_turns": MOST_TURNS}
    if cell["how"] == "whole":
        await agents.Runner.run(agent, PROMPT, **options)
    else:
        async for _ in agents.Runner.run_streamed(agent, PROMPT, **options).stream_events():
            pass


CLIENTS = {"chat": chat, "responses": responses, "anthropic": messages, "agents": runner}
