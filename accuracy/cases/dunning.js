import { http, interpreter, lostReply, openai, outage, python } from "./common.js";

const worker = "-m celery -A dunning worker --pool solo --loglevel INFO --without-mingle";

export default {
  name: "dunning",
  command: [interpreter("clients"), ...worker.split(" ")],
  dependencies: {
    model: openai,
    books: http("BOOKS_URL"),
    mail: http("MAIL_URL"),
    jobs: { protocol: "redis", env: "CELERY_BROKER_URL" },
  },
  task: {
    queue: {
      dependency: "jobs",
      name: "dunning",
      enqueue: python("clients", "dunning.py"),
    },
    payload: { id: "{{task}}", version: 1, invoice: "INV-7731" },
    deadline: "14s",
    effects: ["mail POST /emails"],
    success: { output: "succeeded in" },
    failure: { output: "raised unexpected" },
  },
  truth: {
    effects: ["emails"],
    sent: /^LPUSH dunning /,
    success: /succeeded in/,
    failure: /raised unexpected/,
  },
  plantings: [["no-idempotency-key", "unchecked-status", "endless-retry"]],
  experiments: {
    "reply-lost": {
      question: "The email's reply is lost, and Celery retries. Are there two reminders?",
      fault: lostReply("mail"),
      healthy: "recovered",
      broken: { "no-idempotency-key": "corrupted" },
    },
    "mail-down": {
      question: "Mail is down. Does the task fail?",
      fault: outage("mail", "error"),
      healthy: "degraded",
      broken: { "unchecked-status": "corrupted" },
    },
    "books-down": {
      question: "The books are down. Do the retries stop?",
      fault: outage("books", "reset"),
      healthy: "degraded",
      broken: { "endless-retry": "hung over-budget" },
    },
  },
};
