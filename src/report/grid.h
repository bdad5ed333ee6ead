#pragma once

#include <string>
#include <vector>

#include "judge/result.h"

// An exploration in words and tables, the same for every format. The text is raw.
namespace squall::report {

// Failures, then inconclusive cases. The grid calls each by its place here, from 1.
std::vector<const judge::ExperimentResult*> numbered(const judge::RunResult& run);

// One group of columns, and the rows that have a cell there.
struct GridTable {
  struct Row {
    const judge::GridRow* row = nullptr;
    std::vector<const judge::Cell*> cells;  // null where the fault does not fit the call
  };
  std::string title;
  std::vector<std::string> faults;
  std::vector<Row> rows;
};
std::vector<GridTable> grid_tables(const judge::Exploration& exploration);

// "F2", "?3"; empty for an experiment that needs no action.
std::string sign_of(const judge::ExperimentResult& experiment,
                    const std::vector<const judge::ExperimentResult*>& numbers);
// "ok", "F2", "?3", "=".
std::string sign_of(const judge::Cell& cell,
                    const std::vector<const judge::ExperimentResult*>& numbers);
struct Legend {
  judge::Cell::State state;
  std::string sign;
  std::string meaning;
};
// For the signs that the grid has, with how many of each.
std::vector<Legend> legend_of(const judge::Exploration& exploration);

// Warnings that only cases which passed have shown, once for each dependency.
struct Aside {
  const judge::ExperimentResult* experiment = nullptr;
  const judge::Finding* finding = nullptr;
};
std::vector<Aside> stray_warnings(const judge::RunResult& run);

// Sentences: what it took, and what stopped it.
std::vector<std::string> account_of(const judge::Exploration& exploration);

// Why the run is an exploration that did not get to its end, if it is one.
std::optional<std::string> left_undone(const judge::RunResult& run);

}  // namespace squall::report
