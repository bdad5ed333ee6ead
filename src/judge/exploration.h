#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "judge/timeouts.h"
#include "plan/verdict.h"

// What `squall explore` adds to a run's result.
namespace squall::judge {

struct Cell {
  // The first three were run. `unfired` was too, but the fault found nothing to act on.
  enum class State { passed, failed, inconclusive, unfired, skipped, untried };
  std::string fault;  // the column
  std::string group;  // of columns: "calls", "answers" or "task"
  State state = State::untried;
  std::optional<plan::Verdict> verdict;
  std::string experiment;  // the one that reports it; failures with one cause share it
  std::string note;        // what happened, or why it was skipped
};
constexpr std::string_view words(Cell::State) {
  return "passed failed inconclusive unfired skipped untried";
}

struct GridRow {
  std::string call;   // "model POST /chat/completions #3"
  std::string under;  // the fault that revealed it; empty for the control's calls
  std::vector<Cell> cells;
};

struct Exploration {
  int trials = 0;  // every start of the agent: controls, cases, reruns and shrinking
  int single_faults = 0;
  long exhaustive_trials = 0;  // one for each single fault, and for each pair of them
  int writes = 0;
  int most_writes = 0;  // as announced
  int jobs = 1;
  Duration took{};
  Duration budget{};
  std::string stopped_by;  // empty where every case was settled
  std::vector<std::string> notes;
  std::vector<GridRow> grid;
  Timings timings;  // of all trials, also those that no experiment reports
};

}  // namespace squall::judge
