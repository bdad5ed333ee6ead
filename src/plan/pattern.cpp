#include "plan/pattern.h"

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

}  // namespace

std::string CallName::text() const { return spaced(dependency, verb, path); }

CallPattern CallPattern::parse(std::string_view text) {
  text = trim(text);
  const auto dependency = take_word(text);
  const auto verb = take_word(text);
  return {std::string(dependency), upper(verb), std::string(text)};
}

bool CallPattern::matches(const CallName& call) const {
  return glob_matches(dependency, call.dependency) &&
         (verb.empty() || glob_matches(verb, upper(call.verb)) ||
          (call.mutation && verb == mutation_verb)) &&
         (path.empty() || glob_matches(path, call.path));
}

bool CallPattern::names_whole_dependency() const {
  return (verb.empty() || verb == "*") && (path.empty() || path == "*");
}

// MCP's calls are written in small letters.
std::string CallPattern::text() const {
  return spaced(dependency, verb == "CALL" ? "call" : verb, path);
}

}  // namespace squall::plan
