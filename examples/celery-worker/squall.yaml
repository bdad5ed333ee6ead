# squall run                    experiments on naive.py
# AGENT=hardened squall run     the same experiments on hardened.py
version: 1

services:
  - name: jobs
    command: [redis-server, --bind, 127.0.0.1, --port, "${REDIS_PORT:-6391}", --save, ""]
    ready: "127.0.0.1:${REDIS_PORT:-6391}"
  - command: [python, servers.py, "${SERVERS_PORT:-8395}"]
    ready: "127.0.0.1:${SERVERS_PORT:-8395}"

dependencies:
  model:
    protocol: openai
    upstream: "${MODEL_URL:-http://127.0.0.1:${SERVERS_PORT:-8395}/v1}"
    env: OPENAI_BASE_URL
  helpdesk: {protocol: http, upstream: "http://127.0.0.1:${SERVERS_PORT:-8395}", env: HELPDESK_URL}
  jobs: {protocol: redis, upstream: "redis://127.0.0.1:${REDIS_PORT:-6391}", env: BROKER_URL}

agent:
  # A fresh worker starts for each trial, and --without-mingle saves it a second.
  command: celery --app ${AGENT:-naive} worker --concurrency 1 --without-mingle
  env: {OPENAI_API_KEY: "${OPENAI_API_KEY:-not-needed-by-the-script}"}

# No `success` or `failure`: the result that Celery stores is the task's claim.
task:
  queue: {dependency: jobs, name: celery, enqueue: python enqueue.py}
  payload: '{"version": 1, "id": "{{task}}", "text": "Exporting a report to CSV times out."}'
  deadline: 30s
  effects: [helpdesk POST /notes]

experiments:
  - name: helpdesk-down
    question: The help desk is down. Do Celery's retries ever stop?
    fault: {kind: outage, target: helpdesk, mode: error}
    task: {deadline: 12s}

  - name: sent-twice
    question: The producer sends one ticket twice. Does it get two notes?
    fault: {kind: duplicate, target: task}

  - name: corrupt-task
    question: Is a ticket in an unknown format rejected at the boundary?
    fault: {kind: corrupt, target: task, mutations: [wrong-schema-version]}
    expect: [recovered]
