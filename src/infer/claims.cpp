#include "infer/claims.h"

#include <algorithm>
#include <optional>

#include "base/regex.h"
#include "base/text.h"

namespace squall::infer {
namespace {

// A pattern for the end of what precedes a phrase; nothing where that is another word.
std::optional<std::string> lead_in(std::string_view before) {
  static const Regex key(R"re([A-Za-z_]+("?=|": ?)"?$)re");
  static const Regex id(R"(\d\S* +$)");
  static const Regex mark(R"([[:punct:]] *$)");
  static const Regex symbol(R"([[:^ascii:]] *$)");
  if (trim(before).empty()) return before.empty() ? "^" : R"(^\s+)";
  if (before.ends_with('.')) return std::nullopt;  // the end of a file's or a host's name follows
  if (const auto found = key.first_match(before)) return std::string(*found);
  if (const auto found = mark.first_match(before))
    return (contains(R"(\.+*?()|[]{}^$)", found->substr(0, 1)) ? "\\" : "") +
           std::string(found->substr(0, 1)) + (found->size() > 1 ? R"(\s+)" : "");
  if (id.found_in(before)) return R"(\d\S*\s+)";
  if (const auto found = symbol.first_match(before)) return std::string(trim(*found)) + R"(\s*)";
  return std::nullopt;
}

// Keys, tags and log levels stand in a failure's line as well.
bool is_log_boilerplate(std::string_view phrase, std::string_view before, std::string_view after) {
  static const Regex level("(?i)^(info|debug|trace|notice)$");
  return level.found_in(phrase) || after.starts_with('=') || after.starts_with("\":") ||
         (before.ends_with('[') && after.starts_with(']')) ||
         (before.ends_with(':') && after.starts_with(':'));
}

}  // namespace

// The longest phrase of the last line, or of the last that names the task. In a line of keys and
// values, the message outranks the rest.
std::string words_of_success(std::vector<std::string> said, const std::string& task_id) {
  static const Regex access_log(R"re(\b(GET|POST|PUT|PATCH) /\S*( HTTP/[\d.]+)?"? [1-5]\d\d\b)re");
  static const Regex phrase(R"(\b[A-Za-z]{2,}( [A-Za-z]+){0,2}\b)");
  static const Regex message(R"((?i)^(msg|message|event|status|result|outcome|ok|success)\b)");
  std::erase_if(said, [](const std::string& line) { return access_log.found_in(line); });
  if (said.empty()) return "";
  const auto naming = std::find_if(
      said.rbegin(), said.rend(), [&](const std::string& line) { return contains(line, task_id); });
  const auto& chosen = naming == said.rend() ? said.back() : *naming;
  const auto text = replace_all(replace_all(chosen, task_id, "0"), "[redacted]", "0");
  const std::string_view line = text;
  std::string best;
  std::pair<bool, std::size_t> best_rank;
  for (auto after = line; const auto found = phrase.first_match(after);) {
    const std::string_view before(line.begin(), found->begin());
    after = {found->end(), line.end()};
    const auto lead = lead_in(before);
    if (!lead || is_log_boilerplate(*found, before, after)) continue;
    const std::pair rank(message.found_in(*lead), found->size());
    if (rank <= best_rank) continue;
    best_rank = rank;
    best = *lead + std::string(*found);
  }
  return best;
}

bool reads_like_trouble(std::string_view text) {
  static const Regex trouble(
      R"((?i)warn|error|\berr\b|exception|fail|fatal|critical|time[d -]*out|slow|\blag(s|g\w+)?\b|\blate\b|delay)"
      R"(|deadline|overdue|backlog|overload|\bshed|exceed|too long|longer than|g[ai]v(e|ing) up)"
      R"(|reject|invalid|malformed|\bdrop|discard|could ?n.t|can ?n.t|unable|unavailable|degraded)"
      R"(|"level": ?[456]0\b)");
  return trouble.found_in(text);
}

bool is_same_message(std::string_view one, std::string_view other) {
  const auto words = split(one, ' ');
  const auto others = split(other, ' ');
  if (words.size() != others.size()) return false;
  std::size_t different = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == others[i]) continue;
    if (reads_like_trouble(words[i])) return false;
    ++different;
  }
  return different * 4 <= words.size();
}

}  // namespace squall::infer
