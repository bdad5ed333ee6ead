#include "protocols/amqp/call.h"

#include <algorithm>

#include "base/text.h"
#include "protocols/celery/celery.h"
#include "protocols/http/call.h"

namespace squall::protocols::amqp {
namespace {

std::optional<Duration> milliseconds_in(std::string_view text) {
  const auto count = parse_number<std::uint32_t>(text);
  return count ? std::optional<Duration>(std::chrono::milliseconds(*count)) : std::nullopt;
}

}  // namespace

std::pair<std::string, QueueRules> describe_queue(Reader arguments) {
  arguments.number(2);
  const auto name = arguments.short_text();
  arguments.number(1);
  auto options = arguments.table();
  return {
      name,
      {options.contains("x-dead-letter-exchange"),
       parse_number<std::uint64_t>(options["x-delivery-limit"]), options["x-dead-letter-exchange"],
       options["x-dead-letter-routing-key"], milliseconds_in(options["x-message-ttl"])}};
}

// A queue whose messages expire to where this one's rejects go is another queue of work.
std::optional<Duration> delay_after_reject(const Queues& declared, const std::string& queue) {
  const auto own = declared.find(queue);
  if (own == declared.end() || !own->second.dead_letters) return std::nullopt;
  std::optional<Duration> longest;
  for (const auto& [name, rules] : declared) {
    const bool is_peer = rules.dead_letter_key != queue &&
                         rules.dead_letter_exchange == own->second.dead_letter_exchange;
    if (name != queue && rules.dead_letters && !is_peer)
      longest = std::max(longest, rules.time_to_live);
  }
  return longest;
}

std::optional<Duration> delay_after_publish(const Queues& declared, const std::string& queue,
                                            const Content& content) {
  const auto found = declared.find(queue);
  if (found == declared.end() || !found->second.dead_letters) return std::nullopt;
  const auto own = milliseconds_in(content.expiration());
  const auto& queues = found->second.time_to_live;
  return own && queues ? std::min(own, queues) : std::max(own, queues);
}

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
