#include "protocols/amqp/call.h"

#include "base/text.h"
#include "protocols/celery/celery.h"
#include "protocols/http/call.h"

namespace squall::protocols::amqp {

Message describe_message(const std::string& queue, const Content& content,
                         const QueueRules& rules) {
  auto headers = content.headers();
  const auto returns = parse_number<std::uint64_t>(headers["x-delivery-count"]).value_or(0);
  const bool of_celery = headers.contains("task") && headers.contains("id");
  return {.queue = queue,
          .bytes = content.body,
          .carrier = of_celery ? &celery::on_amqp : &carrier,
          .job = of_celery ? headers["id"] : headers[std::string(task_header)],
          .dead_letters = rules.dead_letters,
          .last_chance = rules.delivery_limit && returns >= *rules.delivery_limit,
          .counted = headers.contains("x-acquired-count") || returns > 0};
}

Request describe_publish(const std::string& exchange, const std::string& key,
                         const Content& content) {
  Request request{.verb = "publish",
                  .path = exchange + (exchange.empty() || key.empty() ? "" : "/") + key,
                  .body = content.body,
                  .write = true};
  // Celery's `rpc://` back end sends each result to its caller's own queue.
  if (content.body.starts_with(R"({"task_id": ")") && contains(content.body, "\"traceback\": ")) {
    celery::describe_result(json_key(content.body, "/task_id"), content.body, request);
    return request;
  }
  request.housekeeping = celery::is_bookkeeping(exchange);
  if (request.housekeeping) return request;
  for (const auto& [name, value] : content.headers()) request.fields += value + "\n";
  request.queue = {.kind = QueueCommand::Kind::push,
                   .queues = {key, exchange},
                   .messages = {describe_message(key, content)},
                   .carrier = &carrier};
  return request;
}

Request describe_receive(const std::string& queue, bool acks) {
  return {.verb = "consume",
          .path = queue,
          .queue =
              QueueCommand{.queues = {queue},
                           .carrier = &carrier,
                           .acks = acks,
                           .internal = celery::is_bookkeeping(queue) || queue.starts_with("amq.")}};
}

Request describe_settling(Method method, bool requeues, std::vector<Message> deliveries) {
  using Kind = QueueCommand::Kind;
  const auto queue = deliveries.front().queue;
  return {.verb = method == Method::ack      ? "ack"
                  : method == Method::reject ? "reject"
                                             : "nack",
          .path = queue,
          .write = true,
          .queue = QueueCommand{.kind = method == Method::ack ? Kind::ack
                                        : requeues            ? Kind::requeue
                                                              : Kind::reject,
                                .queues = {queue},
                                .messages = std::move(deliveries),
                                .carrier = &carrier},
          .one_way = true,
          .unrefusable = true};
}

Reply describe_result(bool done, std::vector<Message> messages, std::string detail) {
  return {.result = done ? Reply::Result::done : Reply::Result::refused,
          .failed = !done,
          .detail = std::move(detail),
          .messages = std::move(messages)};
}

}  // namespace squall::protocols::amqp
