#include "ledger/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/words.h"
#include "ledger/trail.h"

namespace squall::ledger {
namespace {

using Notes = std::vector<std::string>;

judge::Acceptance summary(const Acceptance& acceptance) {
  return {.by = acceptance.by, .reason = acceptance.reason, .until = date_text(acceptance.until)};
}

// A verdict that could not be reached is no worse than any; the status deals with it.
bool is_covered(const Failure& failure, const Acceptance& acceptance) {
  return std::ranges::any_of(acceptance.accepts, [&](const Failure& accepted) {
    return accepted.variant == failure.variant &&
           (failure.verdict == Verdict::inconclusive || failure.verdict <= accepted.verdict) &&
           std::ranges::all_of(failure.findings, [&](const std::string& id) {
             return std::ranges::count(accepted.findings, id) > 0;
           });
  });
}

// Whether the acceptance, which may be null, covers all of it today. Notes why not, or not for
// long.
bool covers(const Acceptance* acceptance, const std::vector<Failure>& failures, Date today,
            Notes& notes) {
  if (!acceptance) return false;
  const auto until = date_text(acceptance->until);
  if (today > acceptance->until) {
    notes.push_back(
        fmt::format("The acceptance by {} lapsed after {}. Fix the failure, or accept it again.",
                    acceptance->by, until));
    return false;
  }
  auto beyond = failures;
  std::erase_if(beyond, [&](const Failure& failure) { return is_covered(failure, *acceptance); });
  if (!beyond.empty()) {
    notes.push_back(fmt::format("The acceptance by {} does not cover what is new or worse: {}.",
                                acceptance->by, describe(beyond)));
    return false;
  }
  if (const auto left = acceptance->until - today; left <= limits::lapses_soon)
    notes.push_back(fmt::format(
        "The acceptance by {} lapses soon: its last day is {} ({}).", acceptance->by, until,
        left.count() == 0 ? "today"
                          : "in " + counted(static_cast<std::size_t>(left.count()), "day")));
  return true;
}

std::string how(const Rerun& rerun) {
  return fmt::format("seed {}{}", rerun.seed,
                     rerun.trials > 1 ? fmt::format(" and {} trials", rerun.trials) : "");
}

std::string not_replayed(const Outcome& failing, const Rerun& rerun) {
  return fmt::format(
      "Not fixed yet: run {} was {}, and only a pass with {} clears that. A run without --seed "
      "replays it.",
      failing.run, word(failing.verdict), how(rerun));
}

std::string too_few_tasks(const Outcome& failing, const Rerun& rerun, int judged) {
  return fmt::format(
      "Not fixed yet: run {} was {}, and only a pass with {} treated tasks judged clears that; "
      "this had {}. Let it run to its end, raise `max_tasks` or `duration`, or repeat canaries "
      "with `every`.",
      failing.run, word(failing.verdict), rerun.trials, judged);
}

// `untried` is how the accepted failure is replayed, if that has yet to be done.
std::string not_needed(const Acceptance& acceptance, const std::optional<Rerun>& untried) {
  if (untried)
    return fmt::format(
        "The acceptance by {} may no longer be needed; a pass with {} would show it.",
        acceptance.by, how(*untried));
  return fmt::format(
      "The acceptance by {} is no longer needed. Remove it from squall.accepted.yaml.",
      acceptance.by);
}

std::string changed_while_open(const Outcome& abandoned) {
  return fmt::format(
      "The experiment was changed while open: run {} was {} with fingerprint {}, and no rerun of "
      "that version has cleared it. Undo the change to rerun that; if the change was meant, this "
      "is only for the record.",
      abandoned.run, word(abandoned.verdict), abandoned.fingerprint);
}

void note_stale_acceptances(const std::vector<Acceptance>& acceptances, const std::string& name,
                            const std::string& fingerprint, Notes& notes) {
  for (const auto& acceptance : acceptances)
    if (acceptance.experiment == name && acceptance.fingerprint != fingerprint)
      notes.push_back(fmt::format(
          "The acceptance by {} does not apply: the experiment has changed since fingerprint {}. "
          "Undo the change, or remove that entry from squall.accepted.yaml.",
          acceptance.by, acceptance.fingerprint));
}

void settle_pass(judge::ExperimentResult& result, const Trail& trail,
                 const Acceptance* acceptance) {
  auto owed = rerun_of(trail, acceptance);
  const int tries = outcome_of(result).tries();
  if (owed && owed->is_met_by(result.seed, tries)) owed.reset();
  if (trail.failing && owed) {
    result.notes.push_back(result.on_gateway() && result.seed == owed->seed
                               ? too_few_tasks(*trail.failing, *owed, tries)
                               : not_replayed(*trail.failing, *owed));
    return;
  }
  if (trail.failing) {
    result.status = Status::fixed;
    result.fixes = judge::RunLink{.run = trail.failing->run, .commit = trail.failing->commit};
  }
  if (acceptance) result.notes.push_back(not_needed(*acceptance, owed));
}

// A failure stands until it is fixed, whatever ran after it.
void stand_on_failure(Standing& standing, const Trail& trail, const Outcome& failing,
                      const Acceptance* acceptance, Date today) {
  const auto& last = *trail.last();
  standing.failing = failing;
  standing.failures = failing.failures;
  standing.verdict = failing.verdict;
  standing.since = (trail.first_failing ? trail.first_failing : &failing)->started;
  if (!covers(acceptance, failing.failures, today, standing.notes))
    standing.status = Status::open;
  else if (last.status == Status::inconclusive || last.unjudged)
    standing.status = Status::inconclusive;
  else
    standing.status = Status::accepted;
  if (&last == &failing) return;
  if (last.status == Status::inconclusive)
    standing.notes.push_back(fmt::format(
        "The last run was inconclusive, so the failure of run {} stands.", failing.run));
  else
    standing.notes.push_back("The last run passed. " + not_replayed(failing, *standing.rerun));
}

// As in a fresh checkout, where the acceptance is all that is known.
void stand_on_acceptance(Standing& standing, const Acceptance& acceptance, Date today) {
  standing.failures = acceptance.accepts;
  standing.verdict = std::ranges::max(acceptance.accepts, {}, &Failure::verdict).verdict;
  if (!covers(&acceptance, acceptance.accepts, today, standing.notes))
    standing.status = Status::open;
  else
    standing.status = standing.last ? Status::inconclusive : Status::accepted;
  standing.notes.emplace_back(
      "No conclusive run is on record here; the verdict is the one that was accepted.");
}

void stand_on_last_run(Standing& standing, const Outcome& last, const Acceptance* acceptance) {
  standing.status = last.status;
  standing.verdict = last.verdict;
  if (last.fixes && last.has_clean_commit() && last.commit == last.fixes->commit)
    standing.notes.emplace_back(
        "It failed and then passed on the same commit, so the fix lies outside the checkout or the "
        "failure is intermittent. Raise `trials` to tell which.");
  if (acceptance && last.status != Status::inconclusive)
    standing.notes.push_back(not_needed(*acceptance, standing.rerun));
}

Standing standing_of(const plan::Experiment& experiment, const std::vector<Outcome>& outcomes,
                     const std::vector<Acceptance>& acceptances, Date today) {
  const auto trail = trail_of(outcomes, experiment.name, experiment.fingerprint);
  const auto* acceptance = find_acceptance(acceptances, experiment.name, experiment.fingerprint);
  Standing standing{.name = experiment.name,
                    .question = experiment.question,
                    .fingerprint = experiment.fingerprint,
                    .rerun = rerun_of(trail, acceptance)};
  const auto* last = trail.last();
  if (last) {
    standing.last = *last;
    standing.since = last->started;
  }
  if (acceptance) {
    standing.acceptance = summary(*acceptance);
    standing.lapsed = today > acceptance->until;
  }

  // An inconclusive run has failures where an acceptance covered them, and that may have lapsed.
  if (const auto* failing = last && !last->failures.empty() ? last : trail.failing)
    stand_on_failure(standing, trail, *failing, acceptance, today);
  else if (acceptance && !trail.ever_judged())
    stand_on_acceptance(standing, *acceptance, today);
  else if (last)
    stand_on_last_run(standing, *last, acceptance);

  if (trail.abandoned) {
    standing.changed_while_open = *trail.abandoned;
    standing.notes.push_back(changed_while_open(*trail.abandoned));
  }
  note_stale_acceptances(acceptances, experiment.name, experiment.fingerprint, standing.notes);
  return standing;
}

Notes departed(const plan::Plan& plan, const std::vector<Outcome>& outcomes,
               const std::vector<Acceptance>& acceptances) {
  std::set<std::string> names;
  for (const auto& outcome : outcomes)
    if (!plan.experiment(outcome.experiment)) names.insert(outcome.experiment);
  Notes notes;
  for (const auto& name : names) {
    // No run has the empty fingerprint, so any failure counts as abandoned.
    if (const auto* failing = trail_of(outcomes, name, "").abandoned)
      notes.push_back(fmt::format("{} is not in {}, and was never fixed: run {} was {}.", name,
                                  plan.file, failing->run, word(failing->verdict)));
  }
  for (const auto& acceptance : acceptances)
    if (!plan.experiment(acceptance.experiment))
      notes.push_back(
          fmt::format("{} is not in {}. If it is gone, its acceptance by {} is no longer needed.",
                      acceptance.experiment, plan.file, acceptance.by));
  return notes;
}

}  // namespace

void settle(judge::ExperimentResult& result, const std::vector<Outcome>& outcomes,
            const std::vector<Acceptance>& acceptances, Date today) {
  const auto trail = trail_of(outcomes, result.name, result.fingerprint);
  const auto* acceptance = find_acceptance(acceptances, result.name, result.fingerprint);
  if (result.status == Status::open) {
    const auto outcome = outcome_of(result);
    if (covers(acceptance, outcome.failures, today, result.notes)) {
      result.status = outcome.unjudged ? Status::inconclusive : Status::accepted;
      result.acceptance = summary(*acceptance);
    }
  } else if (result.status == Status::passed) {
    settle_pass(result, trail, acceptance);
  } else if (trail.failing) {
    result.notes.push_back(fmt::format("The failure of run {} ({}) still stands.",
                                       trail.failing->run, word(trail.failing->verdict)));
  }
  // Said by the first conclusive run after the change; `squall status` goes on saying it.
  if (trail.abandoned && !trail.judged_since_abandoned && result.status != Status::fixed)
    result.notes.push_back(changed_while_open(*trail.abandoned));
  note_stale_acceptances(acceptances, result.name, result.fingerprint, result.notes);
}

Standings standings(const plan::Plan& plan, const std::vector<Outcome>& outcomes,
                    const std::vector<Acceptance>& acceptances, Date today) {
  Standings all{.notes = departed(plan, outcomes, acceptances)};
  for (const auto& experiment : plan.experiments)
    all.experiments.push_back(standing_of(experiment, outcomes, acceptances, today));
  return all;
}

}  // namespace squall::ledger
