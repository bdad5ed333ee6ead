#include "runner/task_sender.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/amqp/call.h"
#include "protocols/bullmq/bullmq.h"
#include "protocols/celery/celery.h"
#include "tasks/canary.h"

namespace squall::runner {

TaskSender::TaskSender(const plan::Plan& plan, const plan::Task& task, net::Loop& loop,
                       tasks::Tracker& tracker, const Redactor& redactor, Addresses addresses)
    : plan_(plan),
      task_(task),
      loop_(loop),
      tracker_(tracker),
      redactor_(redactor),
      addresses_(std::move(addresses)) {}

protocols::Message message_for(const plan::Plan& plan, const plan::Queue& queue,
                               const std::string& id, const std::string& payload) {
  const bool stream = queue.type == plan::Queue::Type::stream;
  protocols::Message message{queue.name, "", stream ? queue.field + "\n" + payload : payload};
  if (plan.dependency(queue.dependency)->protocol->name == "amqp") {
    message.carrier = &protocols::amqp::carrier;
    message.job = id;
  }
  return message;
}

void TaskSender::send(const std::string& id, const std::string& payload) {
  payloads_.try_emplace(id, payload);
  if (task_.http) return post(id, payload);
  const auto& queue = *task_.queue;
  const auto message = message_for(plan_, queue, id, payload);
  auto input = replace_all(task_.payload, plan::task_placeholder, id);
  if (auto receive = tracker_.receiving()) addresses_.receive = std::move(receive);
  tracker_.enqueued(id, message);
  if (input != payload && !tracker_.corrupts_on_entry(id, payload)) input = payload;
  if (queue.enqueue)
    produce(id, input);
  else if (on_amqp())
    publish(message);
  else
    push(id, payload);
}

void TaskSender::resend() {
  for (const auto& id : tracker_.take_resends()) send(id, payloads_.at(id));
}

void TaskSender::post(const std::string& id, const std::string& payload) {
  const auto& entry = *task_.http;
  net::HttpRequest request{.method = entry.method,
                           .target = replace_all(entry.url.target(), "%7B%7Btask%7D%7D", id),
                           .body = payload};
  for (const auto& [name, value] : entry.headers)
    request.fields.emplace_back(name, replace_all(value, plan::task_placeholder, id));
  request.add_unless_given("x-squall-task", id);
  request.add_unless_given("traceparent",
                           fmt::format("00-{}-{}-01", tasks::trace_id_of(id), random_hex(16)));
  if (!task_.key.header.empty()) request.add_unless_given(task_.key.header, id);
  const auto written = trim(task_.payload);
  if (!written.empty())
    request.add_unless_given("Content-Type", written.starts_with('{') || written.starts_with('[')
                                                 ? "application/json"
                                                 : "text/plain; charset=utf-8");
  requests_[id] = std::make_unique<net::HttpClient>(
      loop_, addresses_.destination, request, limits::answer_bytes,
      [this, id](const net::HttpResponse& response) {
        if (before_reply) before_reply();
        if (!response.reached)
          return undeliverable(id,
                               fmt::format("the service at {} could not be reached: {}",
                                           task_.http->url.address.text(), response.failure),
                               "Check `task.http.url`, and that the agent is running; `squall "
                               "serve` does not start it.");
        tracker_.replied(id, response.status, response.body);
      });
}

relay::RedisClient& TaskSender::broker() {
  if (broker_ && !broker_->failed()) return *broker_;
  loop_.dispose(std::move(broker_));
  broker_ = std::make_unique<relay::RedisClient>(loop_, addresses_.destination);
  // The worker may choose a database that its URL does not name.
  if (addresses_.receive && addresses_.receive->database != 0)
    broker_->send({"SELECT", std::to_string(addresses_.receive->database)});
  return *broker_;
}

bool TaskSender::on_amqp() const {
  return plan_.dependency(task_.queue->dependency)->protocol->name == "amqp";
}

relay::AmqpClient& TaskSender::amqp() {
  if (amqp_ && !amqp_->failed()) return *amqp_;
  loop_.dispose(std::move(amqp_));
  amqp_ = std::make_unique<relay::AmqpClient>(loop_, addresses_.destination);
  return *amqp_;
}

void TaskSender::publish(const protocols::Message& message) {
  amqp().publish(message, [this, id = message.job](const std::string& failure) {
    if (!failure.empty())
      undeliverable(
          id, fmt::format("the task could not be put on {}: {}", task_.queue->name, failure),
          "Check `task.queue`, and the broker's `upstream`, password and virtual host included.");
  });
}

void TaskSender::push(const std::string& id, const std::string& payload) {
  const auto& queue = *task_.queue;
  const bool stream = queue.type == plan::Queue::Type::stream;
  if (const auto& receive = addresses_.receive) {
    const bool bullmq = receive->carrier == &protocols::bullmq::carrier;
    if (bullmq ||
        (protocols::celery::polls_priorities(*receive) && !contains(task_.payload, "delivery_tag")))
      return undeliverable(
          id,
          fmt::format("the worker runs on {}, whose messages only its own producer can make",
                      bullmq ? "BullMQ" : "Celery"),
          "Add to `task.queue` a command that reads the payload from standard input and sends it "
          "as a task:\n  enqueue: ./enqueue",
          history::Gap::Kind::needs_enqueue);
  }
  if (addresses_.receive && addresses_.receive->stream != stream)
    return undeliverable(
        id, fmt::format("the worker reads {} as a {}", queue.name, stream ? "list" : "stream"),
        fmt::format("Set in `task.queue`:\n  type: {}", stream ? "list" : "stream"));
  const auto done = [this, id, payload, stream](const protocols::Resp& reply) {
    const auto& queue = *task_.queue;
    if (reply.is_error())
      return undeliverable(
          id, fmt::format("the task could not be put on {}: {}", queue.name, reply.text),
          "Check `task.queue`, and the broker's `upstream`, password included.");
    if (stream) tracker_.enqueued(id, {queue.name, reply.text, queue.field + "\n" + payload});
  };
  if (stream)
    broker().send({"XADD", queue.name, "*", queue.field, payload}, done);
  else
    broker().send({!addresses_.receive || addresses_.receive->pops_left ? "RPUSH" : "LPUSH",
                   queue.name, payload},
                  done);
}

void TaskSender::produce(const std::string& id, const std::string& payload) {
  auto spec = spec_for(plan_, *task_.queue->enqueue, addresses_.producer_env, id);
  spec.input = payload;
  producers_[id] = std::make_unique<RunningProcess>(
      loop_, spec, nullptr, [this, id](const process::Status& status) {
        if (!status.ok())
          undeliverable(id, "`enqueue` " + producers_.at(id)->outcome(redactor_),
                        "Mend the `enqueue` command; it gets the payload on standard input.");
      });
}

void TaskSender::undeliverable(const std::string& id, const std::string& reason, std::string advice,
                               history::Gap::Kind kind) {
  tracker_.note(id, history::Gap{redactor_.evidence(reason), std::move(advice), kind});
  tracker_.close(id, {.cut_short = true});
}

void TaskSender::forget(const std::string& id) {
  payloads_.erase(id);
  requests_.erase(id);
  producers_.erase(id);
}

}  // namespace squall::runner
