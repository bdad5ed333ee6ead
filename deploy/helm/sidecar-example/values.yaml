agentImage: ""

squall:
  image: ""
  mode: sidecar
  secrets:
    ledger: {name: squall}
  config: |
    version: 1
    dependencies:
      calendar:
        protocol: http
        upstream: ${CALENDAR_UPSTREAM}
        listen: 127.0.0.1:9101
    task:
      http:
        url: http://127.0.0.1:9000/chat
        listen: 0.0.0.0:9001
      payload: '{"user": "canary", "text": "Book a design review ({{task}})"}'
      deadline: 30s
      settle: 1s
      effects: [calendar POST /events]
    experiments:
      - name: calendar-down
        question: The calendar is down. Does the agent say so, or hang?
        fault: {kind: outage, target: calendar, mode: error}
        blast_radius: {max_tasks: 3, duration: 5m}
  env:
    - {name: CALENDAR_UPSTREAM, value: "https://calendar.example.com"}
