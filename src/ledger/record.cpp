#include "ledger/record.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "ledger/earlier_runs.h"
#include "ledger/order.h"

namespace squall::ledger {
namespace {

// Whether judging again gave the same outcome as the stored result.
bool was_judged_alike(const judge::ExperimentResult& stored, const judge::ExperimentResult& again) {
  const auto before = outcome_of(stored);
  const auto now = outcome_of(again);
  return before.fingerprint == now.fingerprint && before.verdict == now.verdict &&
         before.failures == now.failures && before.unjudged == now.unjudged &&
         before.has_passed() == now.has_passed();
}

}  // namespace

Record::Record(plan::Plan plan, const std::string& location, std::function<Date()> today,
               Duration max_wait)
    : plan_(std::move(plan)),
      ledger_(plan_.state_folder(), location, max_wait),
      short_wait_ledger_(plan_.state_folder(), location, max_wait / 10),
      today_(std::move(today)),
      acceptances_(load_acceptances(acceptance_path(plan_.folder))) {
  try {
    read_outcomes(ledger_);
  } catch (const Unavailable&) {
    // The run can go ahead: settle() says what was not known, and store() loses nothing.
    outcomes_.clear();
  }
}

void Record::read_outcomes(const Ledger& ledger) {
  outcomes_ = ledger.outcomes();
  checkout_.review(outcomes_);
}

// If a read fails, the previous values are used, so this waits only briefly for the ledger.
std::vector<std::string> Record::refresh() {
  std::vector<std::string> problems;
  const auto attempt = [&](const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      problems.push_back(
          fmt::format("This status may be out of date: {}.", split(error.what(), '\n').front()));
    }
  };
  attempt([&] { acceptances_ = load_acceptances(acceptance_path(plan_.folder)); });
  attempt([&] { read_outcomes(short_wait_ledger_); });
  return problems;
}

std::optional<Rerun> Record::rerun(const plan::Experiment& experiment, const std::string& commit) {
  refresh();
  auto rerun = rerun_of(
      earlier_runs_of(outcomes_, {experiment.name, experiment.fingerprint, experiment.variables}),
      find_acceptance(acceptances_, experiment.name, experiment.fingerprint), commit);
  if (rerun) rerun->trials = std::max(rerun->trials, experiment.trials);
  return rerun;
}

std::vector<judge::RemovedFailure> Record::removed_failures() const {
  std::vector<judge::RemovedFailure> removed;
  for (const auto& experiment : statuses(plan_, outcomes_, acceptances_, today_()).experiments)
    if (experiment.removed && experiment.status == Status::open)
      removed.push_back({.name = experiment.name,
                         .question = experiment.question,
                         .verdict = experiment.failing->verdict,
                         .failed = {experiment.failing->run, experiment.failing->commit},
                         .note = join(experiment.notes, " ")});
  return removed;
}

void Record::settle(judge::ExperimentResult& result, const judge::RunResult& run) {
  auto problems = refresh();
  if (const auto* experiment = plan_.experiment(result.name)) {
    result.file = checkout_.file();
    result.other_files = checkout_.other_files();
    result.committed = checkout_.has_committed(*experiment, run.commit);
    result.variables = experiment->variables;
  }
  result.settled_us = next_settled_us(run.started, outcomes_);
  // A checkpoint of this same run is no earlier failure.
  std::erase_if(outcomes_, [&](const Outcome& outcome) {
    return outcome.run == run.run && outcome.experiment == result.name;
  });
  ledger::settle(result, outcomes_, acceptances_, today_(), run.commit);
  std::ranges::move(problems, std::back_inserter(result.notes));
}

void Record::add_to(Ledger& ledger, judge::RunResult run) const {
  // The path is stored relative: a ledger may move with its checkout, and its runs get published.
  if (run.history.starts_with(plan_.folder + "/")) run.history.erase(0, plan_.folder.size() + 1);
  ledger.add(run, acceptances_);
}

void Record::store(const judge::RunResult& run) { add_to(ledger_, run); }

void Record::checkpoint(judge::RunResult run) {
  try {
    add_to(short_wait_ledger_, std::move(run));
  } catch (const RunError&) {
    return;  // it waits in the folder of pending runs, if the disk has room
  }
}

void Record::recall(judge::RunResult& run) {
  const auto original = ledger_.run(run.run).value_or(judge::RunResult{});
  if (run.by.empty()) run.by = original.by;
  if (run.commit.empty()) run.commit = original.commit;
  run.removed = original.removed;
  for (auto& result : run.experiments) {
    const auto found =
        std::ranges::find(original.experiments, result.name, &judge::ExperimentResult::name);
    if (found == original.experiments.end() || !was_judged_alike(*found, result)) {
      ledger::settle(result, {}, acceptances_, today_());
      continue;
    }
    result.status = found->status;
    result.acceptance = found->acceptance;
    result.fixes = found->fixes;
    result.held_open = found->held_open;
    result.notes = found->notes;
    result.trials = found->trials;
    result.file = found->file;
    result.other_files = found->other_files;
    result.committed = found->committed;
    result.variables = found->variables;
    result.settled_us = found->settled_us;
  }
}

std::vector<Outcome> outcomes_for(const plan::Plan& plan, const std::string& location) {
  auto outcomes = Ledger(plan.state_folder(), location).outcomes();
  Checkout(plan).review(outcomes);
  return outcomes;
}

ExperimentStatuses statuses(const plan::Plan& plan, const std::string& location, Date today) {
  const auto acceptances = load_acceptances(acceptance_path(plan.folder));
  return statuses(plan, outcomes_for(plan, location), acceptances, today);
}

}  // namespace squall::ledger
