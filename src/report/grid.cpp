#include "report/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "report/phrases.h"

namespace squall::report {
namespace {

using judge::Cell;

// In the order of Cell::State.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> cell_signs{{
    {"ok", "passed"},
    {"F", "failed; the number is its cause"},
    {"?", "inconclusive"},
    {"0", "the fault found nothing to act on"},
    {"=", "skipped, as another case says the same"},
    {"-", "not tried"},
}};

std::string group_of(const judge::GridRow& row, const Cell& cell) {
  return row.under.empty() ? cell.group : "pairs";
}

// Every row has its faults in one order, so a new column goes after the row's last known one.
std::vector<std::string> columns_of(const judge::Exploration& exploration, std::string_view group) {
  std::vector<std::string> columns;
  for (const auto& row : exploration.grid) {
    std::ptrdiff_t next = 0;
    for (const auto& cell : row.cells) {
      if (group_of(row, cell) != group) continue;
      auto found = std::ranges::find(columns, cell.fault);
      if (found == columns.end())
        found = columns.insert(next == 0 ? columns.end() : columns.begin() + next, cell.fault);
      next = found - columns.begin() + 1;
    }
  }
  return columns;
}

}  // namespace

std::vector<const judge::ExperimentResult*> numbered(const judge::RunResult& run) {
  std::vector<const judge::ExperimentResult*> found;
  for (const auto status : {judge::Status::open, judge::Status::inconclusive})
    for (const auto& experiment : run.experiments)
      if (experiment.status == status) found.push_back(&experiment);
  return found;
}

std::vector<GridTable> grid_tables(const judge::Exploration& exploration) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> groups{{
      {"calls", "Calls"},
      {"answers", "Streams and answers"},
      {"task", "The task"},
      {"pairs", "Calls made only under a fault"},
  }};
  std::vector<GridTable> tables;
  for (const auto& [group, title] : groups) {
    GridTable table{std::string(title), columns_of(exploration, group)};
    for (const auto& row : exploration.grid) {
      GridTable::Row shown{&row, std::vector<const Cell*>(table.faults.size())};
      bool any = false;
      for (const auto& cell : row.cells) {
        if (group_of(row, cell) != group) continue;
        const auto column = std::ranges::find(table.faults, cell.fault) - table.faults.begin();
        shown.cells[static_cast<std::size_t>(column)] = &cell;
        any = true;
      }
      if (any) table.rows.push_back(std::move(shown));
    }
    if (!table.rows.empty()) tables.push_back(std::move(table));
  }
  return tables;
}

std::string sign_of(const judge::ExperimentResult& experiment,
                    const std::vector<const judge::ExperimentResult*>& numbers) {
  if (!needs_action(experiment.status)) return "";
  const bool open = experiment.status == judge::Status::open;
  return sign_of(Cell{.state = open ? Cell::State::failed : Cell::State::inconclusive,
                      .experiment = experiment.name},
                 numbers);
}

std::string sign_of(const Cell& cell, const std::vector<const judge::ExperimentResult*>& numbers) {
  const auto sign = cell_signs.at(static_cast<std::size_t>(cell.state)).first;
  const auto found = std::ranges::find(numbers, cell.experiment, &judge::ExperimentResult::name);
  return found == numbers.end() ? std::string(sign)
                                : fmt::format("{}{}", sign, found - numbers.begin() + 1);
}

std::vector<Legend> legend_of(const judge::Exploration& exploration) {
  std::array<int, cell_signs.size()> counts{};
  for (const auto& row : exploration.grid)
    for (const auto& cell : row.cells) ++counts.at(static_cast<std::size_t>(cell.state));
  std::vector<Legend> legend;
  for (std::size_t i = 0; i < counts.size(); ++i)
    if (counts[i] > 0)
      legend.push_back({static_cast<Cell::State>(i), std::string(cell_signs[i].first),
                        fmt::format("{} ({})", cell_signs[i].second,
                                    counted(static_cast<std::size_t>(counts[i]), "cell"))});
  return legend;
}

std::vector<Aside> stray_warnings(const judge::RunResult& run) {
  std::set<std::pair<std::string, std::string>> told;
  std::vector<Aside> warnings;
  for (const auto* experiment : worst_first(run))
    for (const auto& finding : experiment->findings)
      if (told.emplace(finding.id, finding.dependency.value_or("")).second &&
          !needs_action(experiment->status))
        warnings.push_back({experiment, &finding});
  return warnings;
}

std::vector<std::string> account_of(const judge::Exploration& exploration) {
  auto effort = fmt::format(
      "{} in {}{}, with {}.", counted(static_cast<std::size_t>(exploration.trials), "trial"),
      show(exploration.took),
      exploration.jobs > 1 ? fmt::format(", up to {} at once", exploration.jobs) : "",
      counted(static_cast<std::size_t>(exploration.writes), "real write"));
  if (exploration.exhaustive_trials > 0)
    effort +=
        fmt::format(" With nothing skipped, {} single faults and their pairs would take {} trials.",
                    exploration.single_faults, exploration.exhaustive_trials);
  std::vector<std::string> sentences{effort};
  if (const auto why = split(exploration.stopped_by, '\n').front(); !why.empty())
    sentences.push_back(fmt::format("Stopped early: {}{}", why, why.ends_with('.') ? "" : "."));
  std::ranges::copy(exploration.notes, std::back_inserter(sentences));
  return sentences;
}

std::optional<std::string> left_undone(const judge::RunResult& run) {
  if (!run.exploration) return std::nullopt;
  std::size_t untried = 0;
  for (const auto& row : run.exploration->grid)
    untried += std::ranges::count(row.cells, judge::Cell::State::untried, &judge::Cell::state);
  if (untried > 0) return counted(untried, "case") + " left untried";
  if (!run.exploration->stopped_by.empty()) return "stopped early";
  return std::nullopt;
}

}  // namespace squall::report
