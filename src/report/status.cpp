#include "report/status.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.h"
#include "report/labelled_lines.h"
#include "report/phrases.h"

namespace squall::report {
namespace {

using judge::Status;
using ledger::ExperimentStatus;

constexpr std::size_t owner_bytes = 32;
constexpr std::size_t narrowest_question = 30;

std::string age(const std::string& since, std::chrono::sys_seconds now) {
  const auto then = ledger::parse_time(since);
  if (!then) return "-";
  const auto passed = now - *then;
  if (passed < 1min) return "now";
  if (passed < 2h) return fmt::format("{} min", passed / 1min);
  if (passed < 48h) return fmt::format("{} h", passed / 1h);
  return fmt::format("{} days", passed / 24h);
}

Pieces row_of(const ExperimentStatus& standing, std::chrono::sys_seconds now) {
  const auto& acceptance = standing.acceptance;
  const auto* no_status = standing.retirement ? "retired" : "not run";
  return {{standing.name},
          {standing.verdict ? word(*standing.verdict) : "-"},
          {standing.status ? word(*standing.status) : no_status,
           ink_of(standing.status.value_or(Status::inconclusive))},
          {age(standing.since, now)},
          {acceptance ? shorten(printable(acceptance->by), owner_bytes) : "-"},
          {acceptance ? acceptance->until + (standing.lapsed ? " (lapsed)" : "") : "-"},
          {trim(standing.question)}};
}

std::string describe_run(const ledger::Outcome& outcome) {
  return describe(judge::RunLink{.run = outcome.run, .commit = outcome.commit});
}

std::vector<std::string> remarks(const ExperimentStatus& standing) {
  std::vector<std::string> lines;
  if (standing.status == Status::open && standing.failing)
    lines.push_back(fmt::format("Found by {}: {}.", describe_run(*standing.failing),
                                ledger::describe(standing.failures)));
  if (standing.status == Status::accepted && standing.acceptance)
    lines.push_back("Accepted " + describe(*standing.acceptance));
  if (standing.status == Status::fixed && standing.last->fixes)
    lines.push_back(fmt::format("Failed in {}; fixed in {}.", describe(*standing.last->fixes),
                                describe_run(*standing.last)));
  lines.insert(lines.end(), standing.notes.begin(), standing.notes.end());
  return lines;
}

std::string totals(const std::vector<ExperimentStatus>& standings) {
  std::vector<Status> statuses;
  for (const auto& standing : standings)
    if (standing.status) statuses.push_back(*standing.status);
  std::vector<std::string> parts;
  if (!statuses.empty()) parts.push_back(tally(statuses));
  const auto retired = static_cast<std::size_t>(std::ranges::count_if(
      standings, [](const ExperimentStatus& standing) { return standing.retirement.has_value(); }));
  if (retired > 0) parts.push_back(fmt::format("{} retired", retired));
  if (const auto rest = standings.size() - statuses.size() - retired)
    parts.push_back(fmt::format("{} not run", rest));
  if (const auto changed = std::ranges::count_if(standings, [](const ExperimentStatus& standing) {
        return !standing.status && standing.changed_while_open;
      }))
    parts.back() += fmt::format(" ({} changed while open)", changed);
  return parts.empty() ? "no experiments" : join(parts, ", ");
}

}  // namespace

std::string status_table(const ledger::ExperimentStatuses& standings, const Style& style,
                         std::chrono::sys_seconds now) {
  LabelledLines sheet(style);
  if (!standings.experiments.empty()) {
    std::vector<Pieces> rows{
        heading({"experiment", "verdict", "status", "age", "owner", "expires", "question"})};
    for (const auto& standing : standings.experiments) rows.push_back(row_of(standing, now));
    sheet.wide_table(rows, narrowest_question);
    sheet.blank();
  }
  for (const auto& standing : standings.experiments) {
    const auto lines = remarks(standing);
    if (lines.empty()) continue;
    sheet.prose("", {{standing.name, text_styles::bold}}, 0);
    for (const auto& line : lines) sheet.hanging(line, 2);
    sheet.blank();
  }
  for (const auto& note : standings.notes) {
    sheet.hanging(note, 0);
    sheet.blank();
  }
  sheet.prose("", {{totals(standings.experiments), text_styles::bold}}, 0);
  return sheet.text();
}

}  // namespace squall::report
