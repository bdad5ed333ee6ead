#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/encoding.h"
#include "base/md5.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/json.h"
#include "protocols/sqs/sqs.h"

// The bodies that squall changes, or writes in the server's place.
namespace squall::protocols::sqs {
namespace {

bool is_call(const Head& head) { return !action_of(head).empty(); }
bool is_receive(const Head& head) { return action_of(head) == "ReceiveMessage"; }

bool asks_for_url(const Head& head) {
  const auto action = action_of(head);
  return action == "GetQueueUrl" || action == "CreateQueue" || action == "ListQueues" ||
         action == "ListDeadLetterSourceQueues";
}

std::string with_wait(std::string_view receive, Duration wait) {
  auto body = parsed(receive);
  as_object(body)["WaitTimeSeconds"] = std::chrono::ceil<std::chrono::seconds>(wait).count();
  return bj::serialize(body);
}

std::string with_message(std::string_view send, std::string_view first_message) {
  auto body = parsed(send);
  auto& top = as_object(body);
  (top.contains("Entries") ? first_object(top["Entries"]) : top)["MessageBody"] = first_message;
  return bj::serialize(body);
}

// The SDK for JavaScript dials the host of a queue's URL, whatever its endpoint variable says.
std::string with_origin(std::string_view urls, std::string_view origin) {
  auto body = parsed(urls);
  if (!body.is_object()) return std::string(urls);
  const auto move = [&](bj::value& url) {
    if (url.is_string()) url = url_at(url.get_string(), origin);
  };
  for (auto& member : body.get_object()) {
    if (member.key() == "QueueUrl") move(member.value());
    if (equal_nocase(member.key(), "QueueUrls") && member.value().is_array())
      std::ranges::for_each(member.value().get_array(), move);
  }
  return bj::serialize(body);
}

std::string without(std::string_view received, const std::vector<std::string>& ids) {
  bj::array kept;
  const auto body = parsed(received);
  for (const auto& message : items_at(body, "/Messages"))
    if (std::ranges::count(ids, text_at(message, "/ReceiptHandle")) == 0) kept.push_back(message);
  return kept.empty() ? "{}" : bj::serialize(bj::object{{"Messages", std::move(kept)}});
}

// The SDKs for JavaScript, Java and Go fail a send whose reply has another body's digest.
std::string confirming(std::string_view sent, const Message& original) {
  auto body = parsed(sent);
  if (!body.is_object()) return std::string(sent);
  if (original.entry.empty())
    body.get_object()["MD5OfMessageBody"] = md5(original.bytes);
  else
    for (auto& result : as_array(body.get_object()["Successful"]))
      if (text_at(result, "/Id") == original.entry)
        as_object(result)["MD5OfMessageBody"] = md5(original.bytes);
  return bj::serialize(body);
}

HttpReply no_messages() { return {200, fmt::format("Content-Type: {}\r\n", content_type), "{}"}; }

}  // namespace

constinit const QueueApi api{.is_call = is_call,
                             .is_receive = is_receive,
                             .asks_for_url = asks_for_url,
                             .with_wait = with_wait,
                             .with_message = with_message,
                             .with_origin = with_origin,
                             .without = without,
                             .confirming = confirming,
                             .no_messages = no_messages};

std::string url_at(std::string_view url, std::string_view origin) {
  const auto scheme_end = url.find("://");
  const auto path = scheme_end == npos ? npos : url.find('/', scheme_end + 3);
  return path == npos ? std::string(url) : std::string(origin).append(url.substr(path));
}

std::string nearest_body(std::string_view payload) {
  static const Regex forbidden(R"([\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}])");
  constexpr const char* replacement = "\uFFFD";
  std::string body;
  for (auto bad = first_invalid_byte(payload); bad != npos; bad = first_invalid_byte(payload)) {
    body.append(payload.substr(0, bad)).append(replacement);
    payload.remove_prefix(bad + 1);
  }
  body = forbidden.replace(body.append(payload), replacement);
  return body.empty() ? " " : body;
}

}  // namespace squall::protocols::sqs
