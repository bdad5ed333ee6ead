#include "ledger/record.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "ledger/trail.h"

namespace squall::ledger {
namespace {

// Whether the stored result is this one, settled.
bool was_judged_alike(const judge::ExperimentResult& stored, const judge::ExperimentResult& again) {
  const auto before = outcome_of(stored);
  const auto now = outcome_of(again);
  const bool passed = stored.status == Status::passed || stored.status == Status::fixed;
  return before.fingerprint == now.fingerprint && before.verdict == now.verdict &&
         before.failures == now.failures && before.unjudged == now.unjudged &&
         passed == (again.status == Status::passed);
}

}  // namespace

Record::Record(const plan::Plan& plan, const std::string& location, std::function<Date()> today,
               Duration patience)
    : folder_(plan.folder),
      ledger_(plan.state_folder(), location, patience),
      hasty_(plan.state_folder(), location, patience / 10),
      today_(std::move(today)),
      acceptances_(load_acceptances(acceptance_path(folder_))) {
  try {
    outcomes_ = ledger_.outcomes();
  } catch (const Unavailable&) {
    // The run can go ahead: settle() says what was not known, and store() loses nothing.
    outcomes_.clear();
  }
}

// What was read before serves where a file cannot be read now, so the wait is a short one.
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
  attempt([&] { acceptances_ = load_acceptances(acceptance_path(folder_)); });
  attempt([&] { outcomes_ = hasty_.outcomes(); });
  return problems;
}

std::optional<Rerun> Record::rerun(const plan::Experiment& experiment) {
  refresh();
  auto rerun = rerun_of(trail_of(outcomes_, experiment.name, experiment.fingerprint),
                        find_acceptance(acceptances_, experiment.name, experiment.fingerprint));
  if (rerun) rerun->trials = std::max(rerun->trials, experiment.trials);
  return rerun;
}

void Record::settle(judge::ExperimentResult& result) {
  auto problems = refresh();
  ledger::settle(result, outcomes_, acceptances_, today_());
  std::ranges::move(problems, std::back_inserter(result.notes));
}

void Record::store(const judge::RunResult& run) {
  // A ledger moves with its checkout, and what is made from it gets published.
  auto portable = run;
  if (run.history.starts_with(folder_ + "/")) portable.history.erase(0, folder_.size() + 1);
  ledger_.add(portable, acceptances_);
}

void Record::recall(judge::RunResult& run) {
  const auto original = ledger_.run(run.run).value_or(judge::RunResult{});
  if (run.by.empty()) run.by = original.by;
  if (run.commit.empty()) run.commit = original.commit;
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
    result.notes = found->notes;
  }
}

Standings standings(const plan::Plan& plan, const std::string& location, Date today) {
  const auto acceptances = load_acceptances(acceptance_path(plan.folder));
  return standings(plan, Ledger(plan.state_folder(), location).outcomes(), acceptances, today);
}

}  // namespace squall::ledger
