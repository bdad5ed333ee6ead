#include "ledger/earlier_runs.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"

namespace squall::ledger {
namespace {

// The share of trials that fail. Runs of one clean commit are trials of the same code, so one that
// passed shows a failure to be intermittent even where each run has a single trial.
double failure_rate(const EarlierRuns& earlier_runs) {
  const auto& failing = *earlier_runs.failing;
  double failed = std::max(failing.failed_trials, 1);
  double judged = std::max(failing.judged_trials, 1);
  if (failed < judged || !failing.has_clean_commit()) return failed / judged;
  for (const auto* earlier : earlier_runs.runs) {
    if (earlier == &failing) break;
    if (earlier->commit != failing.commit || earlier->status == Status::inconclusive) continue;
    failed += earlier->failed_trials;
    judged += earlier->has_failed() ? earlier->judged_trials : earlier->tries();
  }
  return failed / judged;
}

// How many trials it takes to have a 95% chance of seeing a failure of this rate.
int trials_to_trust(double rate) {
  if (rate >= 1) return 1;
  const double needed = std::ceil(std::log(0.05) / std::log(1 - rate));
  return static_cast<int>(std::min<double>(needed, limits::rerun_trials));
}

int rerun_trials(const EarlierRuns& earlier_runs, std::string_view commit) {
  const auto is_failing_code = [&](std::string_view other) {
    return earlier_runs.failing->has_clean_commit() && other == earlier_runs.failing->commit;
  };
  double rate = failure_rate(earlier_runs);
  // If the same commit both failed and passed, assume that it fails at most half the time.
  if (is_failing_code(commit) ||
      std::ranges::any_of(earlier_runs.passes_since_failing(), is_failing_code, &Outcome::commit))
    rate = std::min(rate, 0.5);
  // A rerun may have had extra trials already; the fewest are the experiment's own.
  const int own = std::ranges::min(earlier_runs.runs, {}, &Outcome::trials)->trials;
  if (rate >= 1) return own;
  return std::min(std::max(trials_to_trust(rate), 2 * own), limits::trials);
}

}  // namespace

bool Version::is_of(const Outcome& outcome) const {
  return outcome.experiment == experiment && outcome.fingerprint == fingerprint &&
         (variables.empty() || outcome.variables.empty() ||
          std::ranges::equal(variables, outcome.variables));
}

Version version_of(const Outcome& outcome) {
  return {outcome.experiment, outcome.fingerprint, outcome.variables};
}

void UnfixedFailures::add(const Outcome& next) {
  // Runs from release 0.1.0 have no `committed`. They keep that release's rule: a fix of any
  // version ends the failures of all the others.
  const bool ends_others = next.status == Status::fixed && !next.committed;
  std::erase_if(failures_, [&](const Outcome* failure) {
    if (next.is_beside(*failure)) return false;
    if (!version_of(next).is_of(*failure)) return ends_others && !failure->committed;
    // A fix that overlapped with a newer failure does not clear it.
    return next.has_failed() || (next.fixes && next.fixes->run == failure->run);
  });
  if (next.has_failed()) failures_.push_back(&next);
}

const Outcome* UnfixedFailures::of(const Version& version) const {
  const auto found = std::find_if(failures_.rbegin(), failures_.rend(),
                                  [&](const Outcome* failure) { return version.is_of(*failure); });
  return found == failures_.rend() ? nullptr : *found;
}

const Outcome* UnfixedFailures::before(const Outcome& run) const {
  const auto found =
      std::find_if(failures_.rbegin(), failures_.rend(), [&](const Outcome* failure) {
        return version_of(run).is_of(*failure) && !run.is_beside(*failure);
      });
  return found == failures_.rend() ? nullptr : *found;
}

bool EarlierRuns::ever_judged() const {
  return std::ranges::any_of(
      runs, [](const Outcome* run) { return run->status != Status::inconclusive; });
}

std::vector<const Outcome*> EarlierRuns::passes_since_failing() const {
  std::vector<const Outcome*> passes;
  std::copy_if(std::ranges::find(runs, failing), runs.end(), std::back_inserter(passes),
               [](const Outcome* run) { return run->has_passed(); });
  return passes;
}

EarlierRuns earlier_runs_of(std::span<const Outcome> outcomes, const Version& version) {
  EarlierRuns earlier_runs;
  UnfixedFailures unfixed;
  for (const auto& outcome : outcomes) {
    if (outcome.experiment != version.experiment) continue;
    unfixed.add(outcome);
    if (outcome.status == Status::fixed) earlier_runs.abandoned = nullptr;
    if (version.is_of(outcome)) {
      earlier_runs.runs.push_back(&outcome);
      if (outcome.status != Status::inconclusive) earlier_runs.judged_since_abandoned = true;
    } else if (outcome.has_failed()) {
      earlier_runs.abandoned = &outcome;
      earlier_runs.judged_since_abandoned = false;
    }
    earlier_runs.failing = unfixed.of(version);
    if (!earlier_runs.failing || !earlier_runs.first_failing)
      earlier_runs.first_failing = earlier_runs.failing;
  }
  earlier_runs.left_behind = unfixed.all();
  std::erase_if(earlier_runs.left_behind,
                [&](const Outcome* failure) { return version.is_of(*failure); });
  return earlier_runs;
}

EarlierRuns latest_earlier_runs(std::span<const Outcome> outcomes, std::string_view experiment,
                                std::string_view fingerprint) {
  Version version{experiment, fingerprint};
  for (const auto& outcome : outcomes)
    if (outcome.experiment == experiment && outcome.fingerprint == fingerprint)
      version.variables = outcome.variables;
  return earlier_runs_of(outcomes, version);
}

bool clears(const Outcome& pass, const EarlierRuns& earlier_runs) {
  if (!earlier_runs.failing || pass.is_beside(*earlier_runs.failing)) return false;
  int tries = pass.tries();
  for (const auto* earlier : earlier_runs.passes_since_failing())
    if (pass.has_clean_commit() && earlier->commit == pass.commit && earlier->seed == pass.seed)
      tries = std::min(tries + earlier->tries(), limits::trials);
  return rerun_of(earlier_runs, nullptr, pass.commit)->is_met_by(pass.seed, tries);
}

std::optional<Rerun> rerun_of(const EarlierRuns& earlier_runs, const Acceptance* acceptance,
                              std::string_view commit) {
  if (earlier_runs.failing)
    return Rerun{.seed = earlier_runs.failing->seed, .trials = rerun_trials(earlier_runs, commit)};
  if (!acceptance || !acceptance->rerun) return std::nullopt;
  const bool replayed = std::ranges::any_of(earlier_runs.runs, [&](const Outcome* run) {
    return run->status == Status::fixed ||
           (run->status == Status::passed && acceptance->rerun->is_met_by(run->seed, run->tries()));
  });
  return replayed ? std::nullopt : acceptance->rerun;
}

}  // namespace squall::ledger
