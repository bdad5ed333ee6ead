#include "report/terminal_exploration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/words.h"
#include "report/grid.h"
#include "report/phrases.h"
#include "report/timeouts.h"

namespace squall::report {
namespace {

using Numbers = std::vector<const judge::ExperimentResult*>;

constexpr std::size_t longest_row_title = 60;
constexpr std::size_t usual_grid_width = 120;

TextStyle cell_ink(judge::Cell::State state) {
  using State = judge::Cell::State;
  if (state == State::failed) return text_styles::bold_red;
  if (state == State::inconclusive) return text_styles::bold_yellow;
  return state == State::passed ? text_styles::green : text_styles::faint;
}

// Columns `from` up to `to`, without the rows that are empty there.
void add_columns(LabelledLines& sheet, const GridTable& table, std::size_t from, std::size_t to,
                 const Numbers& numbers) {
  std::vector<Pieces> rows{{{table.title, text_styles::bold}}};
  for (auto i = from; i < to; ++i) rows[0].emplace_back(table.faults[i], text_styles::faint);
  std::string under;
  for (const auto& [row, cells] : table.rows) {
    Pieces pieces{{(row->under.empty() ? "" : "  ") + shorten(row->call, longest_row_title)}};
    bool any = false;
    for (auto i = from; i < to; ++i) {
      any = any || cells[i] != nullptr;
      pieces.push_back(cells[i] ? Piece(sign_of(*cells[i], numbers), cell_ink(cells[i]->state))
                                : Piece(""));
    }
    if (!any) continue;
    if (std::exchange(under, row->under) != row->under)
      rows.push_back({{shorten(under, longest_row_title), text_styles::faint}, {""}});
    rows.push_back(std::move(pieces));
  }
  sheet.table("", rows, 0);
  sheet.blank();
}

void add_grid(LabelledLines& sheet, const GridTable& table, const Numbers& numbers) {
  const auto width =
      sheet.style().width > 0 ? static_cast<std::size_t>(sheet.style().width) : usual_grid_width;
  auto titles = characters(table.title);
  for (const auto& [row, cells] : table.rows)
    for (const auto* text : {&row->call, &row->under})
      titles = std::max(titles, std::min(characters(*text) + 2, longest_row_title + 2));
  for (std::size_t from = 0, to = 0; from < table.faults.size(); from = to) {
    const auto room = [&] { return std::max<std::size_t>(table.faults[to].size(), 3) + 2; };
    for (auto used = titles; to < table.faults.size() && (to == from || used + room() <= width);
         ++to)
      used += room();
    add_columns(sheet, table, from, to, numbers);
  }
}

// The limits, outermost first, and inside them each worst case: # is an attempt, . a wait.
void add_bars(LabelledLines& sheet, const judge::TimeoutMap& map) {
  constexpr int columns = 40;
  const auto end = extent_of(map);
  const auto column = [&](Duration time) {
    return static_cast<std::size_t>(
        std::lround(columns * seconds(std::clamp(time, 0us, end)) / seconds(end)));
  };
  std::vector<Pieces> rows;
  std::string indent;
  for (const auto& limit : limits_of(map)) {
    rows.push_back({{indent + limit.text()},
                    {"|" + std::string(column(limit.time), '-') + (limit.at_least ? ">" : "|")}});
    indent += ' ';
  }
  for (const auto& row : map.dependencies) {
    const auto until = row.began + row.worst_case;
    std::string bar(column(row.began), ' ');
    bar.resize(std::max(column(until), bar.size() + 1), '.');
    for (const auto& [from, to] : stretches_of(row, end)) {
      const auto first = std::min(column(from), bar.size() - 1);
      const auto count = std::max(column(to), first + 1) - first;
      bar.replace(first, count, count, '#');
    }
    rows.push_back({{indent + row.dependency},
                    {"|" + bar + (row.worst_case_at_least || until > end ? ">" : "")}});
  }
  sheet.table("", rows, 0);
}

void add_timeouts(LabelledLines& sheet, const judge::TimeoutMap& map) {
  std::vector<Pieces> rows{heading({"Timeouts", "timeout", "attempts", "worst case", "backoff"})};
  rows[0][0].ink = text_styles::bold;
  for (const auto& row : map.dependencies) {
    const auto said = words_of(row);
    rows.push_back(
        {{row.dependency}, {said.timeout}, {said.attempts}, {said.worst_case}, {said.backoff}});
  }
  sheet.table("", rows, 0);
  sheet.blank();

  add_bars(sheet, map);
  for (const auto& sentence : map.contradictions)
    sheet.prose("", {{"!", text_styles::bold_red}, {sentence}}, 0);
  sheet.blank();
}

}  // namespace

void add_exploration(LabelledLines& sheet, const judge::RunResult& run) {
  const auto& exploration = *run.exploration;
  const auto numbers = numbered(run);
  for (const auto& table : grid_tables(exploration)) add_grid(sheet, table, numbers);
  std::vector<Pieces> rows;
  for (const auto& entry : legend_of(exploration))
    rows.push_back({{entry.sign, cell_ink(entry.state)}, {entry.meaning, text_styles::faint}});
  sheet.table("", rows, 0);
  if (!rows.empty()) sheet.blank();
  if (const auto map = judge::timeout_map(run)) add_timeouts(sheet, *map);

  const auto warnings = stray_warnings(run);
  for (const auto& [experiment, finding] : warnings)
    sheet.prose("warning", {{finding->id + ":", text_styles::yellow},
                            {finding->summary},
                            {"(" + experiment->name + ")", text_styles::faint}});
  if (!warnings.empty()) sheet.blank();

  rows.clear();
  for (const auto* experiment : numbers)
    rows.push_back({{sign_of(*experiment, numbers), ink_of(experiment->status)},
                    {experiment->name},
                    {word(experiment->verdict)},
                    {finding_ids(*experiment)}});
  sheet.table("", rows, 0);
  if (!rows.empty()) sheet.blank();
  for (const auto& sentence : account_of(exploration)) sheet.prose("", {{sentence}}, 0);
}

}  // namespace squall::report
