#include "protocols/http/call.h"

#include <algorithm>
#include <ctime>

#include "base/limits.h"
#include "base/regex.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/url.h"
#include "protocols/grpc/grpc.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/compression.h"
#include "protocols/http/credential.h"
#include "protocols/http/outcome.h"
#include "protocols/json.h"
#include "protocols/oauth/oauth.h"
#include "protocols/secrets.h"
#include "protocols/signature.h"
#include "protocols/websocket/websocket.h"

namespace squall::protocols {
namespace {

std::optional<Duration> amount_of(std::string_view text, Duration unit) {
  const auto amount = parse_number<double>(text);
  if (!amount || !(*amount >= 0 && *amount < 1e8)) return std::nullopt;
  return scaled(unit, *amount);
}

std::optional<Duration> retry_after(const Head& reply) {
  if (const auto wait = amount_of(reply.field("retry-after-ms"), 1ms)) return wait;
  if (const auto wait = amount_of(reply.field("retry-after"), 1s)) return wait;
  const auto time_of = [&](std::string_view name) -> std::optional<std::time_t> {
    std::tm parts{};
    if (strptime(std::string(reply.field(name)).c_str(), "%a, %d %b %Y %T", &parts) == nullptr)
      return std::nullopt;
    return timegm(&parts);
  };
  const auto then = time_of("retry-after");
  const auto now = time_of("date");
  // Both dates are cut to the second, so only this much of the wait is certain.
  if (then && now && *then > *now) return std::chrono::seconds(*then - *now - 1);
  return std::nullopt;
}

// Such an id is new in every reply, even where nothing new was made.
bool is_per_request(std::string_view name) {
  return contains_nocase(name, "request") || contains_nocase(name, "trace") ||
         contains_nocase(name, "correlation") || lower(name).starts_with("meta");
}

std::string last_segment(std::string_view url) {
  url = url.substr(0, url.find_first_of("?#"));
  while (url.ends_with('/')) url.remove_suffix(1);
  return percent_decode(url.substr(url.rfind('/') + 1));
}

// The id of what a write made: `id` at the top or one level down, else a top-level `…_id`.
std::string id_in(const bj::value& value) {
  if (!value.is_object()) return {};
  if (auto id = text_at(value, "/id"); !id.empty()) return id;
  for (const auto& member : value.get_object())
    if (auto id = text_at(member.value(), "/id"); !id.empty() && !is_per_request(member.key()))
      return id;
  for (const auto& member : value.get_object()) {
    const std::string_view name = member.key();
    if ((name.ends_with("_id") || name.ends_with("Id") || name == "uuid") && !is_per_request(name))
      return text_at(member.value());
  }
  return {};
}

void describe_signed_request(const Head& head, Request& request) {
  static const Regex attempt(R"(attempt=(\d+))");
  request.timed_by_server = true;
  request.service = signed_service(head);
  // To a spoiled key AWS says that it knows no such key, which is not what an expiry looks like.
  request.tokens.clear();
  if (const auto number =
          parse_number<int>(attempt.last_capture(head.field("amz-sdk-request")).value_or("")))
    request.sdk_retry = std::max(*number - 1, 0);
}

void describe_binary_events(Reply& reply) {
  auto [text, malformed] = frames_as_text(reply.body);
  reply.body = std::move(text);
  if (malformed)
    reply.unseen = {"squall cannot read a reply's binary event stream, which passed unchanged",
                    "Check that the upstream frames its events as AWS does."};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> parameters(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> found;
  if (const auto value = parsed(text); value.is_object()) {
    for (const auto& member : value.get_object())
      found.emplace_back(member.key(), text_at(member.value()));
    return found;
  }
  for (const auto pair : split(text, '&'))
    if (const auto equals = pair.find('='); equals != std::string_view::npos)
      found.emplace_back(pair.substr(0, equals), percent_decode(pair.substr(equals + 1)));
  return found;
}

std::string_view path_of(const Head& request) {
  return request.target.substr(0, request.target.find('?'));
}

std::string_view task_key(const Head& request, std::string_view field) {
  if (!field.empty() && !equal_nocase(field, "traceparent")) return request.field(field);
  if (const auto named = request.field("x-squall-task"); field.empty() && !named.empty())
    return named;
  return trace_id(request.field("traceparent"));
}

std::string_view trace_id(std::string_view parent) {
  if (parent.size() < 55 || parent[2] != '-' || parent[35] != '-' || parent.starts_with("ff"))
    return {};
  const auto trace = parent.substr(3, 32);
  const auto is_hex = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); };
  const bool valid =
      std::ranges::all_of(trace, is_hex) && trace.find_first_not_of('0') != std::string_view::npos;
  return valid ? trace : std::string_view{};
}

Request describe_request(const Head& head, std::string_view prefix, std::string_view body,
                         const Protocol& protocol, std::string_view host) {
  const auto mark = head.target.find('?');
  auto path = path_of(head);
  while (prefix.ends_with('/')) prefix.remove_suffix(1);
  if (path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/'))
    path.remove_prefix(prefix.size());
  // A base URL that ends in a slash, joined to a path that starts with one.
  if (path.starts_with("//")) path.remove_prefix(1);

  Request request{
      .verb = upper(head.method),
      .path = path.empty() ? "/" : std::string(path),
      .query = mark == std::string_view::npos ? "" : std::string(head.target.substr(mark + 1)),
      .body = decompress(head.field("content-encoding"), body).value_or(std::string(body)),

      .sdk_retry = parse_number<int>(head.field("x-stainless-retry-count")),
      .sdk_timeout = amount_of(head.field("x-stainless-timeout"), 1s)};
  for (const auto& field : head.fields) request.fields.append(field.value).append("\n");
  request.host = host;
  if (!request.sdk_timeout) request.sdk_timeout = grpc::timeout_of(head);
  request.write = !is_safe_method(request.verb);
  const auto key =
      std::string(head.field("idempotency-key")).append(head.field("x-idempotency-key"));
  if (request.verb == "PUT" || request.verb == "DELETE")
    request.repeat_key = request.verb + " " + request.path + "?" + request.query;
  else if (!key.empty())
    request.repeat_key = request.path + " " + key;
  find_credential(head, request);
  request.content_type = lower(head.field("content-type"));
  if (signs_host(head)) describe_signed_request(head, request);
  find_grant(request, protocol.issues_credentials);
  protocol.describe_request(head, request);
  return request;
}

Reply describe_reply(const Head& head, std::string_view body, const Protocol& protocol,
                     const Request& request) {
  Reply reply{.status = head.status,
              .failed = head.status >= 400,
              .body = decompress(head.field("content-encoding"), body).value_or(""),
              .retry_after = retry_after(head),
              .streamed = is_event_stream(head) || websocket::is_upgrade(head)};
  if (has_binary_events(head)) describe_binary_events(reply);
  reply.result = result_of_status(head.status, reply.body);
  if (request.grant) reply.expires_in = token_life(reply.body);
  protocol.describe_reply(head, request, reply);
  for (const auto& [name, value] : head.fields)
    if (const auto cookie = value.substr(0, value.find(';')); equal_nocase(name, "set-cookie"))
      reply.secrets.emplace_back(cookie.substr(cookie.find('=') + 1));
  return reply;
}

void describe_json_reply(const Head& head, Reply& reply) {
  const auto value = parsed(reply.body);
  for (const auto& detail : items_at(value, "/error/details"))
    if (const auto wait = parse_duration(text_at(detail, "/retryDelay"))) reply.retry_after = wait;
  if (value.is_object())
    for (const auto& member : value.get_object())
      if (member.value().is_string() && names_a_secret(member.key()))
        reply.secrets.emplace_back(member.value().get_string());
  if (auto id = id_in(value); !id.empty()) reply.ids.push_back(std::move(id));
  if (auto id = last_segment(head.field("location")); !id.empty())
    reply.ids.push_back(std::move(id));
}

std::string made_id(std::string_view reply) { return id_in(parsed(reply)); }

bool is_event_stream(const Head& reply) {
  return contains_nocase(reply.field("content-type"), "text/event-stream") ||
         has_binary_events(reply);
}

}  // namespace squall::protocols
