# squall run                    experiments on naive.py
# AGENT=hardened squall run     the same experiments on hardened.py
version: 1

services:
  - name: model
    command: [python3, servers/scripted_model.py]
    env: {PORT: "${MODEL_PORT:-8401}"}
    ready: "127.0.0.1:${MODEL_PORT:-8401}"

dependencies:
  model:
    protocol: openai
    upstream: "${MODEL_URL:-http://127.0.0.1:${MODEL_PORT:-8401}/v1}"
    env: OPENAI_BASE_URL
  calendar:
    protocol: mcp
    command: [python3, servers/calendar_mcp.py]
    env: CALENDAR_SERVER

agent:
  command: [python3, "${AGENT:-naive}.py"]
  env:
    PORT: "${AGENT_PORT:-8400}"
    OPENAI_API_KEY: "${OPENAI_API_KEY:-the-script-needs-no-key}"

task:
  http: {url: "http://127.0.0.1:${AGENT_PORT:-8400}/tasks"}
  payload: {id: "{{task}}", request: Book a design review of 30 minutes.}
  deadline: 6s
  max_attempts: 5
  effects: [calendar call create_event]

experiments:
  - name: tool-goes-quiet
    question: The calendar takes the call and never answers. Does the agent give up?
    fault: {kind: outage, target: calendar call create_event, mode: hang}

  - name: tool-keeps-failing
    question: Every booking fails, and the model keeps trying. Does anything stop it?
    fault: {kind: outage, target: calendar call create_event, mode: tool-error}

  - name: cut-tool-call
    question: The model's stream ends inside a tool call. Is the tool called with half its arguments?
    fault: {kind: stream, target: model, mode: cut, count: 1}
    expect: [recovered]
