#include "report/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/words.h"
#include "report/labelled_lines.h"
#include "report/phrases.h"

namespace squall::report {
namespace {

using judge::Status;
using ledger::ExperimentStatus;
using Row = std::array<std::string, 7>;

constexpr std::size_t status_column = 2;
constexpr std::size_t owner_bytes = 32;
constexpr std::size_t narrowest_question = 30;

// Goes on from column `start`, and wraps to column `hang`. Ends the line.
std::string wrap(std::string_view text, std::size_t start, std::size_t hang, const Style& style) {
  const auto width = static_cast<std::size_t>(style.width);
  std::string lines;
  auto column = start;
  for (const auto next : split(text, ' ')) {
    if (!lines.empty()) {
      const bool fits = width == 0 || column + 1 + characters(next) <= width;
      lines += fits ? " " : "\n" + std::string(hang, ' ');
      column = fits ? column + 1 : hang;
    }
    lines += next;
    column += characters(next);
  }
  return lines + '\n';
}

std::string age(const std::string& since, std::chrono::sys_seconds now) {
  const auto then = ledger::parse_time(since);
  if (!then) return "-";
  const auto passed = now - *then;
  if (passed < 1min) return "now";
  if (passed < 2h) return fmt::format("{} min", passed / 1min);
  if (passed < 48h) return fmt::format("{} h", passed / 1h);
  return fmt::format("{} days", passed / 24h);
}

Row row_of(const ExperimentStatus& standing, std::chrono::sys_seconds now) {
  const auto& acceptance = standing.acceptance;
  return {printable(standing.name),
          std::string(standing.verdict ? word(*standing.verdict) : "-"),
          std::string(standing.status       ? word(*standing.status)
                      : standing.retirement ? "retired"
                                            : "not run"),
          age(standing.since, now),
          acceptance ? shorten(printable(acceptance->by), owner_bytes) : "-",
          acceptance ? acceptance->until + (standing.lapsed ? " (lapsed)" : "") : "-",
          printable(trim(standing.question))};
}

// On a narrow terminal each question goes beneath its row.
std::string table(const std::vector<ExperimentStatus>& standings, const Style& style,
                  std::chrono::sys_seconds now) {
  std::vector<Row> rows{{"experiment", "verdict", "status", "age", "owner", "expires", "question"}};
  for (const auto& standing : standings) rows.push_back(row_of(standing, now));
  std::array<std::size_t, std::tuple_size_v<Row> - 1> widths{};
  std::size_t used = 0;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    for (const auto& row : rows) widths[i] = std::max(widths[i], characters(row[i]) + 2);
    used += widths[i];
  }
  const bool beside =
      style.width == 0 || std::cmp_less_equal(used + narrowest_question, style.width);

  std::string text;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const auto& row = rows[at];
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const bool is_status = at > 0 && i == status_column;
      line += is_status
                  ? paint(row[i], ink_of(standings[at - 1].status.value_or(Status::inconclusive)),
                          style)
                  : row[i];
      line.append(widths[i] - characters(row[i]), ' ');
    }
    if (at == 0)
      text +=
          paint(beside ? line + row.back() : std::string(trim(line)), text_styles::faint, style) +
          '\n';
    else if (beside)
      text += line + wrap(row.back(), used, used, style);
    else
      text += fmt::format("{}\n  {}", trim(line), wrap(row.back(), 2, 2, style));
  }
  return text;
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
  auto text = standings.experiments.empty() ? "" : table(standings.experiments, style, now) + '\n';
  for (const auto& standing : standings.experiments) {
    const auto lines = remarks(standing);
    if (lines.empty()) continue;
    text += paint(printable(standing.name), text_styles::bold, style) + '\n';
    for (const auto& line : lines) text += "  " + wrap(printable(line), 2, 4, style);
    text += '\n';
  }
  for (const auto& note : standings.notes) text += wrap(printable(note), 0, 2, style) + '\n';
  return text + paint(totals(standings.experiments), text_styles::bold, style) + '\n';
}

}  // namespace squall::report
