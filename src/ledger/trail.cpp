#include "ledger/trail.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"

namespace squall::ledger {
namespace {

bool has_failed(const Outcome& outcome) {
  return outcome.status == Status::open || outcome.status == Status::accepted;
}

// The share of trials that fail. Runs of one clean commit are trials of the same code, so one that
// passed shows a failure to be intermittent even where each run has a single trial.
double failure_rate(const Trail& trail) {
  const auto& failing = *trail.failing;
  double failed = std::max(failing.failed_trials, 1);
  double judged = std::max(failing.judged_trials, 1);
  if (failed < judged || !failing.has_clean_commit()) return failed / judged;
  for (const auto* earlier : trail.runs) {
    if (earlier == &failing) break;
    if (earlier->commit != failing.commit || earlier->status == Status::inconclusive) continue;
    failed += earlier->failed_trials;
    judged += has_failed(*earlier) ? earlier->judged_trials : earlier->tries();
  }
  return failed / judged;
}

// Enough that a failure as frequent as before is missed one time in twenty.
int trials_to_trust(double rate) {
  if (rate >= 1) return 1;
  const double needed = std::ceil(std::log(0.05) / std::log(1 - rate));
  return static_cast<int>(std::min<double>(needed, limits::rerun_trials));
}

int rerun_trials(const Trail& trail) {
  const double rate = failure_rate(trail);
  // A rerun may have had extra trials already; the fewest are the experiment's own.
  const int own = std::ranges::min(trail.runs, {}, &Outcome::trials)->trials;
  if (rate >= 1) return own;
  return std::min(std::max(trials_to_trust(rate), 2 * own), limits::trials);
}

}  // namespace

bool Trail::ever_judged() const {
  return std::ranges::any_of(
      runs, [](const Outcome* run) { return run->status != Status::inconclusive; });
}

Trail trail_of(const std::vector<Outcome>& outcomes, std::string_view experiment,
               std::string_view fingerprint) {
  Trail trail;
  for (const auto& outcome : outcomes) {
    if (outcome.experiment != experiment) continue;
    if (outcome.status == Status::fixed) trail.abandoned = nullptr;
    if (outcome.fingerprint != fingerprint) {
      if (!has_failed(outcome)) continue;
      trail.abandoned = &outcome;
      trail.judged_since_abandoned = false;
      continue;
    }
    trail.runs.push_back(&outcome);
    if (outcome.status != Status::inconclusive) trail.judged_since_abandoned = true;
    if (has_failed(outcome)) {
      trail.failing = &outcome;
      if (!trail.first_failing) trail.first_failing = &outcome;
    }
    // A fix that overlapped with a newer failure does not clear it.
    if (trail.failing && outcome.fixes && outcome.fixes->run == trail.failing->run)
      trail.failing = trail.first_failing = nullptr;
  }
  return trail;
}

std::optional<Rerun> rerun_of(const Trail& trail, const Acceptance* acceptance) {
  if (trail.failing) return Rerun{.seed = trail.failing->seed, .trials = rerun_trials(trail)};
  if (!acceptance || !acceptance->rerun) return std::nullopt;
  const bool replayed = std::ranges::any_of(trail.runs, [&](const Outcome* run) {
    return run->status == Status::fixed ||
           (run->status == Status::passed && acceptance->rerun->is_met_by(run->seed, run->tries()));
  });
  return replayed ? std::nullopt : acceptance->rerun;
}

}  // namespace squall::ledger
