#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "explore/case.h"
#include "history/setup.h"
#include "judge/result.h"
#include "loader/load.h"

namespace squall::explore {

struct Options {
  Duration budget{};
  int jobs = 1;
  std::optional<int> most_writes;
};

// An estimate of the work ahead, from the controls.
struct Forecast {
  std::size_t calls = 0;
  std::size_t cases = 0;
  int trials = 0;  // a generous guess
  int writes = 0;  // no trial starts once there have been this many
  int model_calls = 0;
  std::vector<std::string> written;  // the calls that write
};

struct Progress {
  std::size_t tried = 0;
  std::size_t left = 0;  // grows as faults reveal calls, and shrinks as cases are skipped
  std::size_t found = 0;
  Duration elapsed{};
  std::string doing;
};

struct Observer {
  std::function<void(const Progress&)> progress;
  // Before the first fault. Returns whether to go on.
  std::function<bool(const Forecast&)> agree;
  // Each experiment that needs action, as soon as it is known.
  std::function<void(const judge::ExperimentResult&)> reported;
};

struct Outcome {
  judge::RunResult result;
  std::vector<Case> failures;            // one for each cause
  std::optional<Error> error;            // what cut it short, the budget aside
  std::optional<std::string> unwritten;  // why the history could not be written
};

// Whatever stops it, the outcome holds what it had found.
Outcome explore(const loader::Setting& setting, const history::Header& header,
                const Options& options, const Observer& observer);

}  // namespace squall::explore
