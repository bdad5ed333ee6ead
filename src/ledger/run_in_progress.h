#pragma once

#include <optional>
#include <vector>

#include "ledger/record.h"

namespace squall::ledger {

// Adds results to a run, and stores each failure before it is printed, so that killing squall loses
// none. The caller still stores the run at its end.
class RunInProgress {
 public:
  // `experiments` is how many the run will have.
  RunInProgress(Record& record, judge::RunResult& run, std::size_t experiments)
      : record_(record), run_(run), experiments_(experiments) {}

  // Settles the result and returns it. It replaces any unfinished state of the same experiment.
  const judge::ExperimentResult& add(judge::ExperimentResult result);

  // Adds the running experiment's result so far, which must not be a pass. It is stored only if its
  // failures have changed since the last call.
  void add_unfinished(judge::ExperimentResult result);

 private:
  const judge::ExperimentResult& put(judge::ExperimentResult result);
  void checkpoint(bool unfinished);

  Record& record_;
  judge::RunResult& run_;
  std::size_t experiments_;
  std::optional<std::vector<Failure>> last_failures_;  // of the experiment that is running
  bool has_unfinished_ = false;                        // the run's last result is unfinished
};

}  // namespace squall::ledger
