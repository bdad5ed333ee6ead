#pragma once

#include <optional>
#include <vector>

#include "ledger/record.h"

namespace squall::ledger {

// Adds results to a run, and has each failure on record before anybody is told of it, so that
// killing squall loses none. The caller still stores the run at its end.
class RunInProgress {
 public:
  // `experiments` is how many the run will have.
  RunInProgress(Record& record, judge::RunResult& run, std::size_t experiments)
      : record_(record), run_(run), experiments_(experiments) {}

  // Returns it, settled. It takes the place of its unfinished state.
  const judge::ExperimentResult& add(judge::ExperimentResult result);

  // What the experiment that is running has come to so far. It must not be a pass, and is stored
  // only where its failures are not those that were last given.
  void add_unfinished(judge::ExperimentResult result);

 private:
  const judge::ExperimentResult& put(judge::ExperimentResult result);
  void checkpoint(bool unfinished);

  Record& record_;
  judge::RunResult& run_;
  std::size_t experiments_;
  std::optional<std::vector<Failure>> last_failures_;  // of the experiment that is running
  bool has_unfinished_ = false;                        // it is the last of the run's
};

}  // namespace squall::ledger
