#include "ledger/run_in_progress.h"

#include <utility>

namespace squall::ledger {

const judge::ExperimentResult& RunInProgress::add(judge::ExperimentResult result) {
  record_.settle(result, run_);
  const bool worth_storing = has_unfinished_ || !outcome_of(result).failures.empty();
  const auto& added = put(std::move(result));
  last_failures_.reset();
  if (worth_storing) checkpoint(run_.experiments.size() < experiments_);
  return added;
}

void RunInProgress::add_unfinished(judge::ExperimentResult result) {
  auto failures = outcome_of(result).failures;
  if (last_failures_ == failures) return;
  last_failures_ = std::move(failures);
  record_.settle(result, run_);
  // An accepted failure is already on record, so there is no hurry to store it.
  if (result.acceptance && !has_unfinished_) return;
  put(std::move(result));
  has_unfinished_ = true;
  checkpoint(true);
}

const judge::ExperimentResult& RunInProgress::put(judge::ExperimentResult result) {
  if (std::exchange(has_unfinished_, false)) run_.experiments.pop_back();
  return run_.experiments.emplace_back(std::move(result));
}

void RunInProgress::checkpoint(bool unfinished) {
  auto state = run_;
  state.unfinished = unfinished;
  record_.checkpoint(std::move(state));
}

}  // namespace squall::ledger
