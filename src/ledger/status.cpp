#include "ledger/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/words.h"
#include "ledger/left_behind.h"

namespace squall::ledger {
namespace {

judge::Acceptance summary(const Acceptance& acceptance) {
  return {.by = acceptance.by, .reason = acceptance.reason, .until = date_text(acceptance.until)};
}

std::string how(const Rerun& rerun) {
  return fmt::format("seed {}{}", rerun.seed,
                     rerun.trials > 1 ? fmt::format(" and {} trials", rerun.trials) : "");
}

std::string not_replayed(const Outcome& failing, const Rerun& rerun) {
  return fmt::format(
      "Not fixed yet: run {} was {}, and only a pass with {} clears that. A run without --seed "
      "replays it; `squall accept` or `squall retire` puts another decision on the record.",
      failing.run, word(failing.verdict), how(rerun));
}

std::string too_few_tasks(const Outcome& failing, const Rerun& rerun, int judged) {
  return fmt::format(
      "Not fixed yet: run {} was {}, and only a pass with {} treated tasks judged clears that; "
      "this had {}. Let it run to its end, raise `max_tasks` or `duration`, or repeat canaries "
      "with `every`.",
      failing.run, word(failing.verdict), rerun.trials, judged);
}

std::string of_a_lost_file(const Outcome& failing) {
  return fmt::format(
      "Not fixed: run {} was {} in {}, which has gone, and this may be another file. Bring that "
      "one back and run it, or `squall retire` the failure.",
      failing.run, word(failing.verdict), printable(failing.file));
}

std::string may_be_luck(const Outcome& failing) {
  return fmt::format("The same commit failed in run {}, so a pass may be luck.", failing.run);
}

// `untried` is set if no run has yet replayed the accepted failure.
std::string not_needed(const Acceptance& acceptance, const std::optional<Rerun>& untried) {
  if (untried)
    return fmt::format(
        "The acceptance by {} may no longer be needed; a pass with {} would show it.",
        acceptance.by, how(*untried));
  return fmt::format(
      "The acceptance by {} is no longer needed. Remove it from squall.accepted.yaml.",
      acceptance.by);
}

std::string draft_was_changed(const Outcome& abandoned) {
  return fmt::format(
      "The experiment was changed while open: run {} was {} with fingerprint {}, and no rerun of "
      "that version has cleared it. That version is not committed here, so this is only for the "
      "record.",
      abandoned.run, word(abandoned.verdict), abandoned.fingerprint);
}

bool is_unretired_draft(const Outcome* failure, const std::vector<Acceptance>& acceptances) {
  return failure && !failure->is_committed() && !find_retirement(acceptances, *failure);
}

void note_stale_acceptances(const std::vector<Acceptance>& acceptances, const Version& now,
                            const LeftBehind& left, Notes& notes) {
  for (const auto& acceptance : acceptances) {
    if (acceptance.experiment != now.experiment || acceptance.fingerprint == now.fingerprint ||
        acceptance.retired)
      continue;
    const bool in_use = left.accepted && left.accepted->fingerprint == acceptance.fingerprint;
    notes.push_back(fmt::format(
        "The acceptance by {} does not apply: the experiment has changed since fingerprint {}. "
        "Undo the change, or {}.",
        acceptance.by, acceptance.fingerprint,
        in_use ? "`squall retire` that version before its acceptance lapses"
               : "remove that entry from squall.accepted.yaml"));
  }
}

void hold_open(judge::ExperimentResult& result, const Outcome& failure) {
  if (result.status == Status::open) return;
  result.held_open = judge::HeldOpen{.by = {failure.run, failure.commit}, .status = result.status};
  result.status = Status::open;
}

// Returns whether an earlier failure is still open despite this pass.
bool settle_pass(judge::ExperimentResult& result, const std::string& commit,
                 const EarlierRuns& earlier_runs, const std::vector<Acceptance>& acceptances,
                 Date today) {
  const auto* acceptance = find_acceptance(acceptances, result.name, result.fingerprint);
  auto pass = outcome_of(result);
  pass.commit = commit;
  auto owed = rerun_of(earlier_runs, acceptance, commit);
  if (clears(pass, earlier_runs)) {
    result.status = Status::fixed;
    result.fixes =
        judge::RunLink{.run = earlier_runs.failing->run, .commit = earlier_runs.failing->commit};
  } else if (earlier_runs.failing) {
    const auto& failing = *earlier_runs.failing;
    if (find_retirement(acceptances, failing)) return false;
    if (pass.has_clean_commit() && commit == failing.commit && pass.seed == failing.seed)
      result.notes.push_back(may_be_luck(failing));
    result.notes.push_back(pass.is_beside(failing) ? of_a_lost_file(failing)
                           : result.on_gateway() && result.seed == owed->seed
                               ? too_few_tasks(failing, *owed, pass.tries())
                               : not_replayed(failing, *owed));
    return !covers(acceptance, failing.failures, today, result.notes);
  }
  if (owed && (result.fixes || owed->is_met_by(pass.seed, pass.tries()))) owed.reset();
  if (acceptance) result.notes.push_back(not_needed(*acceptance, owed));
  return false;
}

// An unfixed failure decides the status, whatever ran after it.
void status_from_failure(ExperimentStatus& current, const EarlierRuns& earlier_runs,
                         const Outcome& failing, const Acceptance* acceptance, Date today) {
  const auto& last = *earlier_runs.last();
  current.failing = failing;
  current.failures = failing.failures;
  current.verdict = failing.verdict;
  current.since = (earlier_runs.first_failing ? earlier_runs.first_failing : &failing)->started;
  if (!covers(acceptance, failing.failures, today, current.notes))
    current.status = Status::open;
  else if (last.status == Status::inconclusive || last.unjudged)
    current.status = Status::inconclusive;
  else
    current.status = Status::accepted;
  if (&last == &failing) return;
  if (last.status == Status::inconclusive)
    current.notes.push_back(fmt::format(
        "The last run was inconclusive, so the failure of run {} stands.", failing.run));
  else
    current.notes.push_back("The last run passed. " + not_replayed(failing, *current.rerun));
}

// For a fresh checkout, where the acceptance is all that is known.
void status_from_acceptance(ExperimentStatus& current, const Acceptance& acceptance, Date today) {
  current.failures = acceptance.accepts;
  current.verdict = std::ranges::max(acceptance.accepts, {}, &Failure::verdict).verdict;
  if (!covers(&acceptance, acceptance.accepts, today, current.notes))
    current.status = Status::open;
  else
    current.status = current.last ? Status::inconclusive : Status::accepted;
  current.notes.emplace_back(
      "No conclusive run is on record here; the verdict is the one that was accepted.");
}

void status_from_last_run(ExperimentStatus& current, const Outcome& last,
                          const Acceptance* acceptance) {
  current.status = last.status;
  current.verdict = last.verdict;
  if (last.fixes && last.has_clean_commit() && last.commit == last.fixes->commit)
    current.notes.emplace_back(
        "It failed and then passed on the same commit, so the fix lies outside the checkout or the "
        "failure is rare.");
  if (acceptance && last.status != Status::inconclusive)
    current.notes.push_back(not_needed(*acceptance, current.rerun));
}

void status_from_left_behind(ExperimentStatus& current, const Outcome& failure, Status status) {
  current.status = status;
  current.verdict = failure.verdict;
  current.since = failure.started;
}

// The last run whose failure counts against this version; null if there is none.
const Outcome* unfixed_failure(const EarlierRuns& earlier_runs,
                               const std::vector<Acceptance>& acceptances) {
  // An inconclusive run has failures where an acceptance covered them, and that may have lapsed.
  if (const auto* last = earlier_runs.last(); last && !last->failures.empty()) return last;
  const bool given_up = earlier_runs.failing &&
                        find_retirement(acceptances, *earlier_runs.failing) &&
                        !earlier_runs.passes_since_failing().empty();
  return given_up ? nullptr : earlier_runs.failing;
}

ExperimentStatus status_of(const plan::Experiment& experiment, const std::vector<Outcome>& outcomes,
                           const std::vector<Acceptance>& acceptances, Date today) {
  const auto earlier_runs = latest_earlier_runs(outcomes, experiment.name, experiment.fingerprint);
  const auto* acceptance = find_acceptance(acceptances, experiment.name, experiment.fingerprint);
  ExperimentStatus current{.name = experiment.name,
                           .question = experiment.question,
                           .fingerprint = experiment.fingerprint,
                           .rerun = rerun_of(earlier_runs, acceptance)};
  const auto* last = earlier_runs.last();
  if (last) {
    current.last = *last;
    current.since = last->started;
  }
  if (acceptance) {
    current.acceptance = summary(*acceptance);
    current.lapsed = today > acceptance->until;
  }

  if (const auto* failing = unfixed_failure(earlier_runs, acceptances))
    status_from_failure(current, earlier_runs, *failing, acceptance, today);
  else if (acceptance && !earlier_runs.ever_judged())
    status_from_acceptance(current, *acceptance, today);
  else if (last)
    status_from_last_run(current, *last, acceptance);
  if (current.status == Status::open && current.failing &&
      find_retirement(acceptances, *current.failing))
    current.notes.emplace_back(
        "It is retired, but the file still holds the version that failed. Remove or change it.");

  const auto now = last ? version_of(*last) : Version{experiment.name, experiment.fingerprint};
  const auto left = left_behind(earlier_runs, now, acceptances, today);
  current.notes.insert(current.notes.end(), left.notes.begin(), left.notes.end());
  if (const auto* failure = left.open ? left.open : left.accepted) {
    current.changed_while_open = *failure;
    if (left.open && current.status != Status::open)
      status_from_left_behind(current, *failure, Status::open);
  } else if (is_unretired_draft(earlier_runs.abandoned, acceptances)) {
    current.changed_while_open = *earlier_runs.abandoned;
    current.notes.push_back(draft_was_changed(*earlier_runs.abandoned));
  }
  note_stale_acceptances(acceptances, now, left, current.notes);
  return current;
}

std::optional<ExperimentStatus> status_of_removed(const EarlierRuns& earlier_runs,
                                                  const std::string& name,
                                                  const std::vector<Acceptance>& acceptances,
                                                  Date today) {
  const auto left = left_behind(earlier_runs, {name}, acceptances, today);
  const auto* failure = left.open ? left.open : left.accepted ? left.accepted : left.retired;
  if (!failure) return std::nullopt;
  ExperimentStatus current{.name = name,
                           .question = failure->question,
                           .fingerprint = failure->fingerprint,
                           .last = *failure,
                           .removed = true,
                           .notes = left.notes};
  status_from_left_behind(current, *failure, left.open ? Status::open : Status::accepted);
  if (failure == left.retired) {
    current.status.reset();
    current.retirement = *find_retirement(acceptances, *failure);
    current.notes.push_back(describe_retirement(*current.retirement));
    return current;
  }
  current.failing = *failure;
  current.failures = failure->failures;
  if (const auto* acceptance = find_acceptance(acceptances, name, failure->fingerprint)) {
    current.acceptance = summary(*acceptance);
    current.lapsed = today > acceptance->until;
  }
  if (!left.open)
    current.notes.emplace_back(
        "It is no longer in the file. If it is gone for good, `squall retire` it before its "
        "acceptance "
        "lapses.");
  return current;
}

void add_removed(ExperimentStatuses& all, const plan::Plan& plan,
                 const std::vector<Outcome>& outcomes, const std::vector<Acceptance>& acceptances,
                 Date today) {
  std::set<std::string> names, with_status;
  for (const auto& outcome : outcomes)
    if (outcome.has_failed() && !plan.experiment(outcome.experiment))
      names.insert(outcome.experiment);
  for (const auto& name : names) {
    // No run has the empty fingerprint, so every failure counts as left behind.
    const auto earlier_runs = earlier_runs_of(outcomes, {name});
    if (auto removed = status_of_removed(earlier_runs, name, acceptances, today)) {
      if (removed->status) with_status.insert(name);
      all.experiments.push_back(std::move(*removed));
    } else if (earlier_runs.abandoned) {
      all.notes.push_back(fmt::format("{} is not in {}, and was never fixed: run {} was {}.", name,
                                      plan.file, earlier_runs.abandoned->run,
                                      word(earlier_runs.abandoned->verdict)));
    }
  }
  for (const auto& acceptance : acceptances)
    if (!acceptance.retired && !plan.experiment(acceptance.experiment) &&
        !with_status.contains(acceptance.experiment))
      all.notes.push_back(
          fmt::format("{} is not in {}. If it is gone, its acceptance by {} is no longer needed.",
                      acceptance.experiment, plan.file, acceptance.by));
}

}  // namespace

void settle(judge::ExperimentResult& result, const std::vector<Outcome>& outcomes,
            const std::vector<Acceptance>& acceptances, Date today, const std::string& commit) {
  const Version version{result.name, result.fingerprint, result.variables};
  const auto earlier_runs = earlier_runs_of(outcomes, version);
  if (result.status == Status::open) {
    const auto outcome = outcome_of(result);
    const auto* acceptance = find_acceptance(acceptances, result.name, result.fingerprint);
    if (covers(acceptance, outcome.failures, today, result.notes)) {
      result.status = outcome.unjudged ? Status::inconclusive : Status::accepted;
      result.acceptance = summary(*acceptance);
    }
  } else if (result.status == Status::passed) {
    if (settle_pass(result, commit, earlier_runs, acceptances, today))
      hold_open(result, *earlier_runs.failing);
  } else if (earlier_runs.failing) {
    result.notes.push_back(fmt::format("The failure of run {} ({}) still stands.",
                                       earlier_runs.failing->run,
                                       word(earlier_runs.failing->verdict)));
  }
  // Only the first conclusive run after the change gets this note. `squall status` always shows it.
  if (is_unretired_draft(earlier_runs.abandoned, acceptances) &&
      !earlier_runs.judged_since_abandoned && !result.fixes)
    result.notes.push_back(draft_was_changed(*earlier_runs.abandoned));
  const auto left = left_behind(earlier_runs, version, acceptances, today);
  if (left.open) hold_open(result, *left.open);
  result.notes.insert(result.notes.end(), left.notes.begin(), left.notes.end());
  note_stale_acceptances(acceptances, version, left, result.notes);
}

ExperimentStatuses statuses(const plan::Plan& plan, const std::vector<Outcome>& outcomes,
                            const std::vector<Acceptance>& acceptances, Date today) {
  ExperimentStatuses all;
  for (const auto& experiment : plan.experiments)
    all.experiments.push_back(status_of(experiment, outcomes, acceptances, today));
  add_removed(all, plan, outcomes, acceptances, today);
  return all;
}

}  // namespace squall::ledger
