# squall run                    experiments on naive.js
# AGENT=hardened squall run     the same experiments on hardened.js
version: 1

services:
  - name: jobs
    command: [redis-server, --bind, 127.0.0.1, --port, "${REDIS_PORT:-6390}", --save, ""]
    ready: "127.0.0.1:${REDIS_PORT:-6390}"
  - name: model
    command: [node, servers/scripted-model.js]
    env: {PORT: "${MODEL_PORT:-8390}"}
    ready: "127.0.0.1:${MODEL_PORT:-8390}"
  - name: auth
    command: [node, servers/auth.js]
    env:
      PORT: "${AUTH_PORT:-8392}"
      SCHEDULER_SECRET: example-scheduler-secret
      CALENDAR_SECRET: example-calendar-secret
    ready: "127.0.0.1:${AUTH_PORT:-8392}"
  - name: calendar
    command: [node, servers/calendar.js]
    env:
      PORT: "${CALENDAR_PORT:-8391}"
      AUTH_URL: "http://127.0.0.1:${AUTH_PORT:-8392}"
      CLIENT_SECRET: example-calendar-secret
    ready: "127.0.0.1:${CALENDAR_PORT:-8391}"

dependencies:
  model:
    protocol: openai
    upstream: "${MODEL_URL:-http://127.0.0.1:${MODEL_PORT:-8390}/v1}"
    env: OPENAI_BASE_URL
  calendar: {protocol: http, upstream: "http://127.0.0.1:${CALENDAR_PORT:-8391}", env: CALENDAR_URL}
  auth: {protocol: oauth, upstream: "http://127.0.0.1:${AUTH_PORT:-8392}", env: AUTH_URL}
  jobs: {protocol: redis, upstream: "redis://127.0.0.1:${REDIS_PORT:-6390}", env: REDIS_URL}

agent:
  command: [node, "${AGENT:-naive}.js"]
  env: {CLIENT_SECRET: example-scheduler-secret}

task:
  queue: {dependency: jobs, name: tasks, type: list, dead_letter: tasks-dead}
  payload: >-
    {"version": 1, "id": "{{task}}", "title": "Design review", "minutes": 30,
    "attendees": ["platform-team@example.com", "design-team@example.com"]}
  deadline: 5s
  objective: 3s
  effects: [calendar POST /events, calendar POST /invitations]
  fallback: [jobs RPUSH escalations]
  success: {call: jobs RPUSH results}
  failure: {output: "rejected|gave up"}

experiments:
  - name: calendar-down
    question: The calendar dies mid-scheduling. Does the agent recover, degrade, or hang?
    fault: {kind: outage, target: calendar, after: 1}

  - name: slow-model
    question: Model calls take 2 s longer. Do the timeouts and the queue hold?
    fault: {kind: latency, target: model, delay: 2s}
    load: {rate: 2/s, duration: 3s}
    task: {deadline: 15s}

  - name: corrupt-task
    question: Is a malformed task rejected at the boundary?
    fault:
      kind: corrupt
      target: task
      mutations: [truncated-json, wrong-schema-version, missing-field, wrong-type]
      field: /attendees
    task: {deadline: 3s, objective: 2s}
    expect: [recovered]

  - name: token-expires
    question: The token expires mid-task. Does the agent refresh it?
    fault: {kind: credential, target: calendar, after: 1}
    expect: [recovered]
