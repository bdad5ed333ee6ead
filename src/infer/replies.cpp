#include "infer/replies.h"

#include <algorithm>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/json.h"

namespace squall::infer {
namespace {

using ReplyKind = ReplySummary::Kind;

constexpr std::size_t short_text_bytes = 200;
constexpr int values_in_a_record = 3;

bool is_time_or_trace(std::string_view name, std::string_view text) {
  static const Regex named(
      R"((?i:request|trace|correlation|^took|time|elapsed|latency)|_(at|ms)$|[a-z](At|Ms)$)");
  static const Regex time(R"(^\d{4}-\d\d-\d\d[T ]\d\d:\d\d)");
  return named.found_in(name) || time.found_in(text);
}

bool is_identifier(std::string_view name, const boost::json::value& value) {
  static const Regex named(
      R"((?i:(^|_)(id|uuid|sid|number|ref|reference|receipt|confirmation)$)|[a-z](Id|ID|Number)$)");
  // As a number, `ts` is a time. Chat APIs identify a message by a `ts` that is a string.
  return named.found_in(name) || (name == "ts" && value.is_string());
}

bool tells_of_work_done(std::string_view text) {
  static const Regex done(
      R"((?i)\b(ok|done|success(ful(ly)?)?|accepted|queued|received|sent|saved|stored|created|added)"
      R"(|updated|deleted|removed|posted|recorded|booked|scheduled|issued|filed|submitted)\b)");
  static const Regex found(R"((?i)\b(found|retrieved|fetched|loaded|was|were|is|are)\b)");
  static const Regex passive(R"((?i)\b(was|were|is|are) (now|successfully)\b)");
  return text.size() <= short_text_bytes && done.found_in(text) &&
         (!found.found_in(text) || passive.found_in(text));
}

bool is_acknowledging(std::string_view name, const boost::json::value& value) {
  static const Regex outcome("(?i)^(status|result|message|msg|detail|)$");
  if (value.is_bool()) return value.get_bool() && (name.empty() || tells_of_work_done(name));
  return value.is_string() && outcome.found_in(name) && tells_of_work_done(value.get_string());
}

class ReplyWalker {
 public:
  explicit ReplyWalker(std::string_view request) : request_(request) {}

  ReplySummary summary_of(const boost::json::value& root) {
    walk("", root, 0);
    summary_.kind = has_list_                                             ? ReplyKind::list
                    : values_ + ids_ >= values_in_a_record && values_ > 0 ? ReplyKind::record
                    : values_ == 0 && (acknowledges_ || ids_ == 0) ? ReplyKind::acknowledgement
                                                                   : ReplyKind::value;
    return summary_;
  }

 private:
  void walk(std::string_view name, const boost::json::value& value, int depth) {
    if (++visited_ > limits::shape_fields) return;
    if (const auto* object = value.if_object()) {
      for (const auto& member : *object) walk(member.key(), member.value(), depth + 1);
    } else if (const auto* items = value.if_array()) {
      const int before = values_ + ids_;
      for (const auto& item : *items) walk(name, item, depth + 1);
      // A search may find nothing. Deeper down, a list is more often a part of one record.
      has_list_ = has_list_ || (depth <= 1 && (values_ + ids_ > before ||
                                               (items->empty() && !is_list_of_problems(name))));
    } else if (!value.is_null()) {
      take(name, value);
    }
  }

  static bool is_list_of_problems(std::string_view name) {
    return contains_nocase(name, "error") || contains_nocase(name, "warning");
  }

  void take(std::string_view name, const boost::json::value& value) {
    const auto text = protocols::text_at(value);
    if (is_time_or_trace(name, text)) return;
    if (is_identifier(name, value) && !text.empty()) {
      // A short number may stand in the request by chance.
      if (text.size() > 3 && contains(request_, text)) return;
      ++ids_;
      summary_.ids += text + " ";
    } else if (is_acknowledging(name, value)) {
      acknowledges_ = true;
      take_ids_in(text);
    } else if (text.empty() || !contains(request_, text)) {
      values_ += text.size() > short_text_bytes ? values_in_a_record : 1;
      if (text.size() <= short_text_bytes) take_ids_in(text);
    }
  }

  void take_ids_in(std::string_view text) {
    static const Regex id(R"(\b[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b)"
                          R"(|\b[A-Za-z]+[_-][A-Za-z0-9]*\d[A-Za-z0-9]*\b|#\d+)");
    while (const auto found = id.first_match(text)) {
      if (!contains(request_, *found)) summary_.ids.append(*found).append(" ");
      text = {found->end(), text.end()};
    }
  }

  std::string_view request_;
  ReplySummary summary_;
  std::size_t visited_ = 0;
  int values_ = 0;
  int ids_ = 0;
  bool acknowledges_ = false;
  bool has_list_ = false;
};

}  // namespace

ReplySummary summary_of_reply(std::string_view request, std::string_view reply) {
  reply = trim(reply);
  if (reply.size() > limits::shaped_body_bytes) return {ReplyKind::list};
  if (reply.empty() || reply == "null") return {};
  const auto json = protocols::parsed(reply);
  return ReplyWalker(request).summary_of(json.is_null() ? boost::json::value(reply) : json);
}

std::string idempotency_key_in(std::string_view body) {
  static const Regex named(R"((?i)idempoten|dedup|^client_?(token|msg_?id|request_?(id|token))$)");
  static const Regex hint("(?i)idempoten|dedup|client");
  if (body.size() > limits::shaped_body_bytes || !hint.found_in(body)) return {};
  const auto json = protocols::parsed(body);
  if (const auto* object = json.if_object())
    for (const auto& member : *object)
      if (named.found_in(member.key())) return protocols::text_at(member.value());
  return {};
}

}  // namespace squall::infer
