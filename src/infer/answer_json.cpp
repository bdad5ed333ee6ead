#include "infer/answer_json.h"

#include <array>

#include "base/regex.h"
#include "base/text.h"

namespace squall::infer {
namespace {

using protocols::at;
using protocols::text_at;
using JsonValue = boost::json::value;

// The members that hold the text or lead to it, the most telling first.
constexpr auto text_keys = std::to_array<std::string_view>(
    {"final_answer", "finalAnswer", "final_output", "finalOutput", "answer",   "reply",
     "output_text",  "delta",       "textDelta",    "token",       "chunk",    "text",
     "content",      "parts",       "response",     "output",      "choices",  "candidates",
     "completion",   "message",     "messages",     "artifacts",   "artifact", "result",
     "summary",      "raw",         "msg",          "detail",      "payload",  "data",
     "status"});

// Of a conversation only the last turn is the answer, and of a model's choices the first.
std::string text_of_items(const boost::json::array& items, std::string_view key) {
  if (items.empty()) return "";
  if (key == "choices" || key == "candidates") return text_in(items.front());
  if (key == "messages" || at(items.back(), "/role").is_string()) return text_in(items.back());
  std::string text;
  for (const auto& item : items) text += text_in(item) + (item.is_string() ? "\n" : "");
  return text;
}

bool is_filled(const JsonValue& value) {
  if (const auto* text = value.if_string()) return !text->empty();
  if (const auto* items = value.if_array()) return !items->empty();
  if (const auto* members = value.if_object()) return !members->empty();
  return value == true;
}

std::optional<Reading::Says> outcome_named(std::string_view status) {
  static const Regex partial("(?i)^partial");
  static const Regex failure(
      "(?i)^(fail(ed|ure)?|error(ed)?|aborted|gave.?up|timed?.?out|unavailable|unsuccessful"
      "|(input|auth).required|needs.(input|help|human))$|[_.-](failed|error)$");
  static const Regex success("(?i)^(ok|success(ful)?|succeeded|done|completed?)$");
  if (partial.found_in(status)) return Reading::Says::partial;
  if (failure.found_in(status)) return Reading::Says::failure;
  if (success.found_in(status)) return Reading::Says::success;
  return std::nullopt;
}

}  // namespace

std::string type_of(const JsonValue& value) {
  for (const auto* key : {"/type", "/event", "/kind"})
    if (auto type = text_at(value, key); !type.empty()) return type;
  return "";
}

bool is_inner_working(std::string_view type) {
  static const Regex inner(
      "(?i)tool|function|reasoning|think|thought|observation|retry|^(user|human|system)$");
  return !type.empty() && inner.found_in(type);
}

std::string text_in(const JsonValue& value) {
  if (value.is_string()) return text_at(value);
  if (value.is_array()) return text_of_items(value.get_array(), "");
  if (!value.is_object() || is_inner_working(type_of(value)) ||
      is_inner_working(text_at(value, "/role")) || at(value, "/thought") == true)
    return "";
  for (const auto key : text_keys) {
    const auto* member = value.get_object().if_contains(key);
    if (member == nullptr || (key == "status" && !member->is_object())) continue;
    auto text = member->is_array() ? text_of_items(member->get_array(), key) : text_in(*member);
    if (!text.empty()) return text;
  }
  return "";
}

std::optional<Reading::Says> outcome_in(const JsonValue& value) {
  if (!value.is_object()) return std::nullopt;
  std::optional<Reading::Says> stated;
  for (const auto* key : {"/ok", "/success", "/succeeded"})
    if (const auto* flag = at(value, key).if_bool())
      stated = *flag ? Reading::Says::success : Reading::Says::failure;
  for (const auto* key : {"/status", "/status/state", "/state", "/outcome", "/finishReason",
                          "/choices/0/finish_reason"})
    if (const auto named = outcome_named(text_at(value, key));
        named && (!stated || *named != Reading::Says::success))
      stated = named;
  if (stated && stated != Reading::Says::success) return stated;
  for (const auto* key : {"/error", "/is_error", "/isError"})
    if (is_filled(at(value, key))) return Reading::Says::failure;
  // Beside a stated success, a list of errors may be those that a retry overcame.
  if (!stated && is_filled(at(value, "/errors"))) return Reading::Says::failure;
  for (const auto* key : {"/result", "/response", "/output"})
    if (const auto inner = outcome_in(at(value, key))) return inner;
  return stated;
}

}  // namespace squall::infer
