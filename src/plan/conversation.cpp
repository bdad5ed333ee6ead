#include "plan/conversation.h"

#include <utility>

#include "base/text.h"
#include "protocols/json.h"

namespace squall::plan {
namespace {

// Words have spaces between them, which ids and names of models lack.
void find_longest_words(const boost::json::value& value, std::string& longest) {
  const auto rank = [](std::string_view text) {
    return std::pair(contains(text, " "),
                     contains(text, "{{") && !contains(text, " ") ? 0 : text.size());
  };
  if (const auto* text = value.if_string(); text != nullptr && rank(*text) > rank(longest))
    longest = std::string(*text);
  if (const auto* items = value.if_array())
    for (const auto& item : *items) find_longest_words(item, longest);
  if (const auto* members = value.if_object())
    for (const auto& member : *members) find_longest_words(member.value(), longest);
}

}  // namespace

std::vector<std::string> placeholder_names(const Task& task) {
  std::vector<std::string> names{"task"};
  if (!task.turns.empty()) names.emplace_back("turn");
  for (const auto& value : task.carry) names.push_back(value.name);
  return names;
}

std::string words_of_turn(const std::string& payload) {
  const auto document = protocols::parsed(payload);
  if (!document.is_structured()) return std::string(trim(payload));
  std::string longest;
  find_longest_words(document, longest);
  return longest;
}

}  // namespace squall::plan
