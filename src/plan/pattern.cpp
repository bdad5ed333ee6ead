#include "plan/pattern.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace squall::plan {
namespace {

std::string_view take_word(std::string_view& text) {
  const auto word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

std::string spaced(const std::string& first, const std::string& second, const std::string& third) {
  return first + (second.empty() ? "" : " " + second) + (third.empty() ? "" : " " + third);
}

bool matches_path(std::string_view pattern, const CallName& call) {
  if (call.operation.empty() || !contains(pattern, " ")) return glob_matches(pattern, call.path);
  const auto path = take_word(pattern);
  const auto is_named = [&](std::string_view name) {
    return !name.empty() && glob_matches(pattern, name);
  };
  return glob_matches(path, call.path) &&
         (is_named(call.operation) || is_named(call.alias) ||
          std::ranges::any_of(split(call.operation, ','), is_named));
}

std::optional<Regex> compiled(const std::string& expression) {
  try {
    return Regex(expression);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace

std::string CallName::text() const { return spaced(spaced(dependency, verb, path), operation, ""); }

CallPattern CallPattern::parse(std::string_view text) {
  const auto mark = text.find(body_mark);
  const std::string body(mark == npos ? "" : trim(text.substr(mark + body_mark.size())));
  text = trim(text.substr(0, mark));
  const auto dependency = take_word(text);
  const auto verb = take_word(text);
  return {std::string(dependency), upper(verb), std::string(text), body,
          body.empty() ? std::nullopt : compiled(body)};
}

bool CallPattern::matches(const CallName& call) const {
  return glob_matches(dependency, call.dependency) &&
         (verb.empty() || glob_matches(verb, upper(call.verb)) ||
          (call.mutation && verb == mutation_verb)) &&
         (path.empty() || matches_path(path, call)) &&
         (body.empty() || (body_regex && call.body && body_regex->found_in(*call.body)));
}

bool CallPattern::names_whole_dependency() const {
  return (verb.empty() || verb == "*") && (path.empty() || path == "*") && body.empty();
}

// MCP's calls are written in small letters.
std::string CallPattern::text() const {
  return spaced(dependency, verb == "CALL" ? "call" : verb, path) +
         (body.empty() ? "" : std::string(body_mark) + body);
}

}  // namespace squall::plan
