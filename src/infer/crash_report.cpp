#include "infer/crash_report.h"

#include <algorithm>
#include <vector>

#include "base/regex.h"

namespace squall::infer {
namespace {

using Lines = std::vector<const Line*>;

bool indented(const Line* line) {
  return line->text.starts_with(' ') || line->text.starts_with('\t');
}

std::optional<std::size_t> last_matching(const Lines& lines, const Regex& regex, std::size_t end) {
  for (auto i = end; i > 0; --i)
    if (regex.found_in(lines[i - 1]->text)) return i - 1;
  return std::nullopt;
}

CrashReport report(const Lines& lines, std::size_t first, std::size_t headline) {
  return {lines[first]->number, lines[std::min(headline, lines.size() - 1)]->text};
}

// The place and the source line, a caret under it, the error with its stack, and the version.
std::optional<CrashReport> node(const Lines& lines) {
  static const Regex version(R"(^Node\.js v\d+)");
  static const Regex caret(R"(^\s*\^+\s*$)");
  static const Regex error(R"(^\S*(Error|Exception)\b)");
  if (!version.found_in(lines.back()->text)) return std::nullopt;
  if (const auto at = last_matching(lines, caret, lines.size()))
    return report(lines, *at < 2 ? 0 : *at - 2, *at + 1);
  const auto at = last_matching(lines, error, lines.size()).value_or(lines.size() - 1);
  return report(lines, at, at);
}

std::optional<CrashReport> python(const Lines& lines) {
  static const Regex start(R"(^(  \+ Exception Group )?Traceback \(most recent call last\):)");
  static const Regex outermost(R"(File .*, in (<module>|_run_module_as_main))");
  static const Regex chained(
      R"(^(During handling of the above|The above exception was the direct))");
  static const Regex note(R"(^(For (more|further|troubleshooting)|During task with name))");
  auto first = last_matching(lines, start, lines.size());
  // A caught exception's traceback starts at the function that caught it.
  if (!first || *first + 1 >= lines.size() || !outermost.found_in(lines[*first + 1]->text))
    return std::nullopt;
  auto headline = *first + 1;
  while (headline < lines.size() && indented(lines[headline])) ++headline;
  const bool ends_output =
      headline + 1 >= lines.size() || indented(lines.back()) || note.found_in(lines.back()->text);
  if (!ends_output) return std::nullopt;
  while (*first > 0 && chained.found_in(lines[*first - 1]->text))
    first = last_matching(lines, start, *first - 1).value_or(0);
  return report(lines, *first, headline);
}

// A program may replace the interpreter's report with its own, as Typer does with one in a box.
std::optional<CrashReport> reworded_python(const Lines& lines) {
  static const Regex start(R"(Traceback \(most recent call last\))");
  static const Regex exception(R"(^[\w.]*(Error|Exception)\b)");
  const auto headline = last_matching(lines, exception, lines.size());
  // A long report's start is no longer among the lines that are kept.
  const auto first = last_matching(lines, start, lines.size());
  if (!first && !headline) return std::nullopt;
  return report(lines, first.value_or(0),
                std::max(first.value_or(0), headline.value_or(lines.size())));
}

std::optional<CrashReport> compiled(const Lines& lines, int exit_code) {
  static const Regex jvm(R"(^Exception in thread ")");
  static const Regex jvm_rest(R"(^(\s|Caused by: ))");
  static const Regex go(R"(^(panic|fatal error): )");
  static const Regex go_rest(R"(^(\t|exit status \d+$))");
  static const Regex rust(R"(^thread '.*'.* panicked at )");
  const auto& last = lines.back()->text;
  if (const auto at = last_matching(lines, jvm, lines.size()); at && jvm_rest.found_in(last))
    return report(lines, *at, *at);
  if (const auto at = last_matching(lines, go, lines.size()); at && go_rest.found_in(last))
    return report(lines, *at, *at);
  if (const auto at = last_matching(lines, rust, lines.size()); at && exit_code == 101)
    return report(lines, *at, *at);
  return std::nullopt;
}

}  // namespace

std::optional<CrashReport> crash_report(const OutputTail& tail, int exit_code,
                                        std::optional<bool> uncaught) {
  if (exit_code == 0 || tail.lines().empty() || tail.lines().back().stream == OutputStream::out)
    return std::nullopt;
  Lines lines;
  for (const auto& line : tail.lines())
    if (line.stream != OutputStream::out) lines.push_back(&line);
  if (auto found = node(lines)) return found;
  if (auto found = uncaught == false ? std::nullopt : python(lines)) return found;
  if (auto found = uncaught == true ? reworded_python(lines) : std::nullopt) return found;
  return compiled(lines, exit_code);
}

}  // namespace squall::infer
