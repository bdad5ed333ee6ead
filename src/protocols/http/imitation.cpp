#include "protocols/http/imitation.h"

#include <algorithm>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/api.h"
#include "protocols/http/call.h"
#include "protocols/http/compression.h"
#include "protocols/json.h"

namespace squall::protocols {
namespace {

constexpr std::string_view failure_text = "The request could not be processed";

bool is_json_rpc(const bj::value& message) { return at(message, "/jsonrpc").is_string(); }

bool is_graphql_exchange(const bj::value& request, const bj::object& reply) {
  const bool asks =
      at(request, "/query").is_string() || at(request, "/extensions/persistedQuery").is_object();
  return asks && reply.contains("data") && std::ranges::all_of(reply, [](const auto& member) {
           return member.key() == "data" || member.key() == "extensions";
         });
}

bj::value error_list() { return bj::array(1, bj::object{{"message", failure_text}}); }

// What a member that says "all is well" says in an error; nothing for any other member.
std::optional<bj::value> failed_flag(std::string_view name, const bj::value& value) {
  static const Regex success("(?i)^(ok|(is_?)?success(ful)?|succeeded)$");
  static const Regex error("(?i)^((is|has)_?)?err(ors?)?$");
  static const Regex status("(?i)^(status|result)$");
  static const Regex code("(?i)^(err(or)?_?)?code$");
  if (success.found_in(name) && value == true) return bj::value(false);
  if (error.found_in(name) && value == false) return bj::value(true);
  if (error.found_in(name) && value.is_null()) return bj::value(failure_text);
  if (error.found_in(name) && value == bj::array()) return error_list();
  if (status.found_in(name) && (equal_nocase(text_at(value), "ok") || value == "success"))
    return bj::value("error");
  if (code.found_in(name) && value == 0) return bj::value(500);
  return std::nullopt;
}

// A login page, an object in place of a list, or an object with none of the usual members.
bool has_another_form(const bj::value& usual, const bj::value& other) {
  if (!usual.is_structured()) return false;
  if (usual.kind() != other.kind()) return true;
  return usual.is_object() && !usual.get_object().empty() &&
         std::ranges::none_of(usual.get_object(), [&](const auto& member) {
           return other.get_object().contains(member.key());
         });
}

bool has_lost_a_flag(const bj::value& usual, const bj::value& other) {
  return usual.is_object() && other.is_object() &&
         std::ranges::any_of(usual.get_object(), [&](const auto& member) {
           const auto* now = other.get_object().if_contains(member.key());
           return failed_flag(member.key(), member.value()) && now != nullptr &&
                  !failed_flag(member.key(), *now);
         });
}

}  // namespace

std::optional<HttpReply> repeatable_reply(const Head& head, std::string_view content,
                                          const Request& request) {
  if (content.size() > limits::remembered_reply_bytes || head.status < 200) return std::nullopt;
  auto body = decompress(head.field("content-encoding"), content);
  if (!body || body->size() > limits::remembered_reply_bytes) return std::nullopt;
  if (is_rpc(request.api) && head.status == 200)
    if (auto response = request.api->response_in(*body); !response.empty())
      return reply_with(head.status, std::move(response));
  if (is_event_stream(head)) return std::nullopt;
  // These describe one connection, one moment, or the very bytes of one body.
  const auto kept = head_without(
      head, {"content-length", "transfer-encoding", "content-encoding", "trailer", "connection",
             "keep-alive", "date", "set-cookie", "content-md5", "content-digest", "x-amz-crc32"});
  return HttpReply{head.status, kept.substr(kept.find('\n') + 1), std::move(*body)};
}

HttpReply reply_with(int status, std::string body) {
  const auto text = trim(body);
  const std::string_view type = text.empty()                                     ? ""
                                : text.starts_with('{') || text.starts_with('[') ? json_type
                                : text.starts_with('<') ? "Content-Type: text/html\r\n"
                                                        : "Content-Type: text/plain\r\n";
  return {status, std::string(type), std::move(body)};
}

std::optional<InBandError> in_band_error(const HttpReply& success, std::string_view request_body) {
  using Sign = InBandError::Sign;
  const auto usual = parsed(success.body);
  // An API that answers 201 or 202 says what happened with its status.
  if (success.status != 200 || !usual.is_object()) return std::nullopt;
  const auto error = [](const bj::object& body, Sign sign) {
    return InBandError{reply_with(200, bj::serialize(body)), sign};
  };
  if (is_json_rpc(usual))
    return error({{"jsonrpc", at(usual, "/jsonrpc")},
                  {"id", at(usual, "/id")},
                  {"error", bj::object{{"code", -32000}, {"message", failure_text}}}},
                 Sign::protocol);
  if (is_graphql_exchange(parsed(request_body), usual.get_object()))
    return error({{"data", nullptr}, {"errors", error_list()}}, Sign::protocol);
  bj::object flags;
  for (const auto& [name, value] : usual.get_object())
    if (auto failed = failed_flag(name, value)) flags[name] = std::move(*failed);
  if (flags.empty()) return std::nullopt;
  const bool bare = flags.size() == usual.get_object().size();
  if (!flags.contains("errors")) flags.emplace("error", failure_text);
  return error(flags, bare ? Sign::bare_flag : Sign::envelope);
}

// The same task has run before, so a 404, a 409 or an "already exists" may have another cause.
bool refuses_token(const Reply& reply, const HttpReply* usual) {
  static const Regex about_access(
      R"((?i)token|auth|credential|session|api.?key|log.?in|sign.?in|expired|denied|forbidden)");
  if (!reply.whole) return false;
  const auto& [status, fields, body] = *reply.whole;
  for (const int refusing : {401, 403, 419, 440, 498})
    if (status == refusing) return true;
  if (usual != nullptr && status / 100 == 3 && usual->status / 100 == 2) return true;
  if (status >= 500 || status == 429) return false;
  const bool speaks_of_access =
      about_access.found_in(body) && (usual == nullptr || !about_access.found_in(usual->body));
  if (status >= 400) return speaks_of_access;
  if (usual == nullptr) return false;
  const auto before = parsed(usual->body);
  const auto now = parsed(body);
  return reply.failed || speaks_of_access || has_another_form(before, now) ||
         has_lost_a_flag(before, now);
}

HttpReply addressed_to(HttpReply reply, std::string_view request_body) {
  auto response = parsed(reply.body);
  const auto request = is_json_rpc(response) ? parsed(request_body) : nullptr;
  if (!is_json_rpc(request)) return reply;
  response.get_object()["id"] = at(request, "/id");
  reply.body = bj::serialize(response);
  return reply;
}

}  // namespace squall::protocols
