// The input is a history's file.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/random.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "history/format.h"
#include "judge/judge.h"
#include "report/html.h"
#include "report/junit.h"
#include "report/markdown.h"
#include "report/reasons.h"
#include "report/terminal.h"

namespace squall::fuzz {
namespace {

// Nothing for a file that is refused.
std::optional<judge::RunResult> judged(std::string_view text) {
  const Fd file(::memfd_create("history", MFD_CLOEXEC));
  require(::write(file.get(), text.data(), text.size()) == std::ssize(text), "the file is written");
  try {
    auto result =
        report::in_words(judge::judge_file("/proc/self/fd/" + std::to_string(file.get())));
    result.history = "history.jsonl";
    return result;
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

void check_line(std::string_view line) {
  using squall::history::event_from;
  using squall::history::to_line;
  std::string written;
  try {
    written = to_line(event_from(line));
  } catch (const UsageError&) {
    return;
  }
  require(to_line(event_from(written)) == written, "an event reads as it was written");
}

bool has_controls(std::string_view text) {
  return !is_utf8(text) || std::ranges::any_of(text, [](unsigned char c) {
    return c < ' ' && c != '\n' && c != '\t';
  });
}

void check_report(const judge::RunResult& run, std::uint64_t choice) {
  std::string text;
  switch (choice % 4) {
    case 0: text = report::html(run); break;
    case 1: text = report::junit(run); break;
    case 2: text = report::markdown(run); break;
    default:
      const report::Style style{.width = choice % 8 == 3 ? 0 : 60};
      for (const auto& each : run.experiments) text += report::terminal(each, style, {});
      text += report::terminal_summary(run, style);
  }
  require(!has_controls(text), "a report holds no control character");
  require(choice % 4 > 1 || !contains(text, "<script"), "text stays text in a page");
}

}  // namespace

void history(std::string_view input) {
  Random random(mix(0, input));
  const auto lines = split(input, '\n');
  if (!lines.empty()) check_line(lines[random.next() % lines.size()]);
  const auto run = judged(input);
  if (!run) return;
  const auto json = judge::to_json(*run);
  switch (random.next() % 4) {
    case 0:
      require(judge::to_json(judged(input).value()) == json, "judging twice gives the same");
      break;
    case 1:
      require(judge::result_from_json(json).experiments.size() == run->experiments.size(),
              "the ledger can read any result");
      break;
    default: check_report(*run, random.next());
  }
}

}  // namespace squall::fuzz
