#include "infer/log_lines.h"

#include <algorithm>
#include <optional>

#include "base/regex.h"
#include "base/text.h"

namespace squall::infer {
namespace {

constexpr std::size_t last_log_messages = 3;

// The message of a line that has a logger's marks: a time, a level or a tag.
std::optional<std::string_view> log_message(std::string_view line) {
  static const Regex marks(
      R"(^(\[?(\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z]*\]?[ :|-]+)"
      R"(|\[?(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR)\b\]?(:[\w.]+:)?[ :|-]*)"
      R"(|\[[\w .:/-]{1,30}\]:? +)+)");
  static const Regex structured(R"re(^\{.*"(level|levelname|severity)": ?|^(\w+=\S+ )*level=\w)re");
  static const Regex message(R"re(\b(msg|message|event)"?[:=] ?"[^"]*)re");
  static const Regex progress(R"(^(> (Entering|Finished) .*|\w+ing\b[^.!?]*(\.\.\.|…))$)");
  if (structured.found_in(line)) {
    const auto found = message.first_match(line).value_or("\"");
    return found.substr(found.rfind('"') + 1);
  }
  if (progress.found_in(line)) return "";
  if (!marks.found_in(line)) return std::nullopt;
  return line.substr(marks.first_match(line).value_or("").size());
}

// A sentence that is written for a person.
bool is_prose(std::string_view line) {
  static const Regex sentence(R"(^(\w+: )?[A-Z][\w'’,!]*( \S+){2,}[.!?:]$)");
  return sentence.found_in(trim(line));
}

// What a program prints on its way to the answer, with no logger.
bool is_trace(std::string_view line) {
  static const Regex trace(
      R"(^\s*([a-z].*[^.!?]$|->|→|(?i:tool|calling|attempt|retry|retrying|observation|action)\b)"
      R"(|(Thought|\w*Error|Warning|\w*Exception)\b.{0,30}:))");
  return trim(line).empty() || trace.found_in(line);
}

}  // namespace

std::vector<std::string_view> without_log(std::vector<std::string_view> lines) {
  static const Regex heading(R"((?i)^[^a-z]*final (answer|output|response|result)\W*:\**)");
  for (auto index = lines.size(); index-- > 0;) {
    if (!heading.found_in(lines[index])) continue;
    lines[index].remove_prefix(heading.first_match(lines[index]).value_or("").size());
    lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(index));
    break;
  }
  std::vector<std::string_view> plain, messages;
  for (const auto line : lines) {
    const auto message = log_message(line);
    if (!message) plain.push_back(line);
    if (message && !message->empty()) messages.push_back(*message);
  }
  if (std::ranges::all_of(plain, [](auto line) { return trim(line).empty(); })) {
    const auto kept = static_cast<std::ptrdiff_t>(std::min(messages.size(), last_log_messages));
    plain.assign(messages.end() - kept, messages.end());
  }
  const auto first = std::ranges::find_if_not(plain, is_trace);
  if (first != plain.end() && (is_prose(*first) || first->starts_with('{')))
    plain.erase(plain.begin(), first);
  return plain;
}

}  // namespace squall::infer
