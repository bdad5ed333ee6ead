#include "infer/unfinished_answer.h"

#include <algorithm>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/url.h"
#include "protocols/json.h"

namespace squall::infer {
namespace {

// Shorter text, such as "I" or "The", must stand alone to be the model's.
constexpr std::size_t telling_bytes = 12;
constexpr std::size_t most_values = 32;

bool is_wordy(std::string_view text, std::size_t at) {
  return at < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '\'');
}

bool has_word(std::string_view text, std::string_view word, bool ends_phrase) {
  for (auto at = text.find(word); at != npos; at = text.find(word, at + 1)) {
    const auto end = at + word.size();
    if (!is_wordy(text, at - 1) &&
        !is_wordy(text, ends_phrase ? text.find_first_not_of(' ', end) : end))
      return true;
  }
  return false;
}

std::vector<std::string> values_in(std::string_view arguments) {
  static const Regex member(R"("\s*:\s*\[?\s*(?:"(?:[^"\\]|\\.)+|-?\d[\d.]*))");
  std::vector<std::string> values;
  while (const auto found =
             values.size() < most_values ? member.first_match(arguments) : std::nullopt) {
    const auto value =
        found->substr(std::min(found->size(), found->find_first_not_of("\": [\t\n")));
    if (!trim(value).empty()) values.emplace_back(trim(value));
    arguments = {found->end(), arguments.end()};
  }
  return values;
}

}  // namespace

UnfinishedAnswer::UnfinishedAnswer(std::uint64_t call, const protocols::ModelAnswer& turn,
                                   std::string_view payload)
    : call_(call) {
  const auto text = first_bytes(trim(turn.text), limits::kib);
  if (!text.empty() && !contains(payload, text)) {
    const auto quoted = protocols::bj::serialize(protocols::bj::string(text));
    texts_ = {std::string(text), quoted.substr(1, quoted.size() - 2)};
  }
  if (turn.calls.empty() || protocols::parsed(turn.calls.back().arguments).is_object()) return;
  arguments_ = first_bytes(turn.calls.back().arguments, limits::key_search_bytes);
  values_ = values_in(arguments_);
  // A call of that name may be one of those that the model did finish.
  if (std::ranges::count(turn.calls, turn.calls.back().name, &protocols::ToolCall::name) == 1)
    tool_ = turn.calls.back().name;
}

bool UnfinishedAnswer::text_is_in(std::string_view text) const {
  return std::ranges::any_of(texts_, [&](const std::string& part) {
    return part.size() >= telling_bytes ? contains(text, part) : has_word(text, part, true);
  });
}

bool UnfinishedAnswer::is_labelled(std::string_view text) const {
  static const Regex label(
      R"((?i)truncat|incomplete|partial|unfinished|interrupted|cut[ _-](off|short)|complete\w*\W+false)");
  static const Regex denied(R"((?i)(truncat|incomplete|partial)\w*\W+(false|null))");
  std::string rest(text);
  for (const auto& part : texts_)
    if (part.size() >= telling_bytes) rest = replace_all(rest, part, "");
  return label.found_in(denied.replace(rest, ""));
}

bool UnfinishedAnswer::arguments_are_in(const protocols::Request& request, bool is_effect) const {
  if (tool_.empty()) return false;
  if (protocols::is_rpc(request.api)) return request.verb == "call" && request.path == tool_;
  if (!request.write) return false;
  if (values_.empty())
    return is_effect && (trim(request.body) == "{}" ||
                         (arguments_.size() > 2 && contains(request.body, arguments_)));
  const auto sent = percent_decode(request.path + "?" + request.query) + "\n" + request.body;
  return std::ranges::all_of(
      values_, [&](const std::string& value) { return has_word(sent, value, false); });
}

}  // namespace squall::infer
