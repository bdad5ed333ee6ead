#include "protocols/celery/celery.h"

#include <algorithm>

#include "base/base64.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/json.h"

namespace squall::protocols::celery {
namespace {

using Kind = QueueCommand::Kind;

// kombu keeps a list for each priority: the queue's name, these bytes, and a number.
constexpr std::string_view priority_mark = "\x06\x16";
constexpr std::string_view result_mark = "celery-task-meta-";

std::string without_priority(const std::string& key) {
  return key.substr(0, key.find(priority_mark));
}

bool is_uuid(const std::string& text) {
  return text.size() == 36 && std::ranges::count(text, '-') == 4;
}

QueueCommand about(Kind kind, Message message) {
  message.carrier = &on_redis;
  return {.kind = kind, .messages = {std::move(message)}, .carrier = &on_redis};
}

// A worker keeps each message that it has taken in a hash, under its tag, until it acknowledges it.
void recognise_unacked(const std::vector<std::string>& arguments, Request& request) {
  const auto& tag = arguments[2];
  if (request.verb == "HDEL")
    request.queue = about(Kind::ack, {.id = tag});
  else if (request.verb == "HSET")
    request.queue = about(Kind::hold, {.id = tag, .key = request.path});
  else
    request.housekeeping = true;
}

}  // namespace

void open_envelope(Message& message) {
  if (!message.bytes.starts_with('{') || !contains(message.bytes, "\"body_encoding\"")) return;
  // Python escapes lone surrogates, which the parser would refuse.
  const auto root = parsed(replace_all(message.bytes, "\\ud", "\\u0"));
  const auto tag = text_at(root, "/properties/delivery_tag");
  if (tag.empty() || text_at(root, "/properties/body_encoding") != "base64") return;
  message.carrier = &on_redis;
  message.id = tag;
  message.job = text_at(root, "/headers/id");
  message.content = from_base64(text_at(root, "/body"));
  message.key = message.queue;
  // With a separator of the user's choice, only the envelope says where the queue's name ends.
  static const Regex priority(R"(^[^A-Za-z0-9]+\d$)");
  const auto route = text_at(root, "/properties/delivery_info/routing_key");
  const bool has_priority = !route.empty() && message.key.starts_with(route) &&
                            priority.found_in(message.key.substr(route.size()));
  message.queue = has_priority ? route : without_priority(message.key);
}

std::optional<std::string> reseal(std::string_view envelope, std::string_view body) {
  auto root = parsed(envelope);
  if (!root.is_object()) return std::nullopt;
  root.get_object()["body"] = to_base64(body);
  return bj::serialize(root);
}

// The key begins with the seconds in binary, a dot after each digit.
std::optional<Duration> native_delay(std::string_view exchange, std::string_view key) {
  constexpr std::size_t digits = 28;
  if (exchange != "celery_delayed_27" || key.size() < 2 * digits) return std::nullopt;
  std::int64_t delay = 0;
  for (std::size_t i = 0; i < digits; ++i) delay = 2 * delay + (key[2 * i] == '1' ? 1 : 0);
  return std::chrono::seconds(delay);
}

bool is_bookkeeping(std::string_view name) {
  for (const auto* mark : {"_kombu.binding.", ".pidbox", "celeryev", "celery-task-meta-",
                           "celery-taskset-meta-", "chord-unlock-"})
    if (contains(name, mark)) return true;
  return name.ends_with("unacked_index") || name.ends_with("unacked_mutex");
}

void describe_result(const std::string& job, std::string_view result, Request& request) {
  const auto status = json_key(result, "/status");
  request.housekeeping = status != "SUCCESS" && status != "FAILURE" && status != "REVOKED";
  if (!request.housekeeping)
    request.queue = about(status == "SUCCESS" ? Kind::succeeded : Kind::failed, {.job = job});
}

void recognise(const std::vector<std::string>& arguments, Request& request) {
  const auto& verb = request.verb;
  const auto& key = request.path;
  if (const auto at = key.find(result_mark); at != npos && (verb == "SET" || verb == "SETEX")) {
    describe_result(key.substr(at + result_mark.size()),
                    arguments.at(verb == "SET" && arguments.size() > 2 ? 2 : arguments.size() - 1),
                    request);
  } else if (is_bookkeeping(key)) {
    request.housekeeping = true;
    request.queue.reset();
  } else if (key.ends_with("unacked") && arguments.size() > 2 && is_uuid(arguments[2])) {
    recognise_unacked(arguments, request);
  } else if (verb == "LLEN") {
    request.queue = {
        .kind = Kind::measure, .queues = {without_priority(key)}, .carrier = &on_redis};
  } else if (request.queue && request.queue->kind == Kind::push && !request.queue->stream) {
    for (auto& message : request.queue->messages) {
      open_envelope(message);
      if (message.carrier != &on_redis) continue;
      request.queue->carrier = &on_redis;
      request.queue->queues = {message.queue};
      request.path = message.queue;
    }
  }
}

bool polls_priorities(const QueueCommand& receive) {
  return std::ranges::any_of(receive.queues,
                             [](const auto& key) { return contains(key, priority_mark); });
}

}  // namespace squall::protocols::celery
