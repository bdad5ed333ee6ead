#pragma once

#include <string_view>

namespace squall::cli {

// What `squall init` writes. It loads with no variable set.
inline constexpr std::string_view starter_file = R"(version: 1

# What the agent calls. squall listens for each, and puts its own URL in the variable `env`.
dependencies:
  model:
    protocol: openai
    upstream: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    env: OPENAI_BASE_URL
  tool:
    protocol: http
    upstream: ${TOOL_URL:-http://127.0.0.1:8080}
    env: TOOL_URL

# Started once for each task, with the payload on standard input.
# For a service add `task.http`, and for a queue worker `task.queue`.
agent:
  command: python3 agent.py

task:
  payload: '{"version": 1, "id": "{{task}}", "prompt": "Book a design review"}'
  deadline: 60s                     # not ended by then: hung
  # objective: 10s                  # slower than this: degraded
  # effects: [tool POST /events]    # the writes that a task must make, once each
  # failure: {output: 'gave up'}    # how the agent says that it failed

experiments:
  - name: tool-down
    question: The tool dies. Does the agent recover, degrade, or hang?
    fault: {kind: outage, target: tool}

  - name: slow-model
    question: Model calls take 2 s longer. Do the timeouts hold?
    fault: {kind: latency, target: model, delay: 2s}

  - name: corrupt-task
    question: Is a malformed task rejected at the boundary?
    fault: {kind: corrupt, target: task}

  - name: token-expires
    question: The tool's token expires. Does the agent renew it, or say that it failed?
    fault: {kind: credential, target: tool}
)";

}  // namespace squall::cli
