#include "ledger/outcome.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/map_to.h"
#include "base/text.h"
#include "base/words.h"
#include "loader/load.h"

namespace squall::ledger {
namespace {

using judge::ExperimentResult;
using judge::Group;
using judge::TaskResult;
using Variant = std::optional<std::string>;

struct Tally {
  std::set<std::string> errors;
  std::optional<Verdict> worst;  // of the tasks that failed and could be judged
  std::set<int> failed_trials;
  std::set<int> judged_trials;

  bool failed() const { return !failed_trials.empty() || !errors.empty(); }
  void blame(const TaskResult& task) {
    if (task.verdict != Verdict::inconclusive)
      worst = std::max(worst.value_or(task.verdict), task.verdict);
  }
};

std::set<std::string> error_ids(const std::vector<judge::Finding>& findings) {
  std::set<std::string> ids;
  for (const auto& finding : findings)
    if (finding.severity == judge::Severity::error) ids.insert(finding.id);
  return ids;
}

std::map<Variant, Tally> tally_by_variant(const ExperimentResult& result) {
  const auto errors = error_ids(result.findings);
  // An aftermath task's errors count against the treatment before it.
  std::map<int, std::set<std::string>> aftermath;
  for (const auto& task : result.tasks)
    if (task.group == Group::aftermath)
      for (const auto& id : error_ids(task.findings))
        if (errors.contains(id)) aftermath[task.trial].insert(id);

  std::map<Variant, Tally> tallies;
  auto unplaced = errors;
  int treated = 0;
  for (const auto& task : result.tasks) {
    if (task.group != Group::treatment) continue;
    // A gateway run has only one trial, so each treated task counts as a trial here.
    const int trial = result.on_gateway() ? treated++ : task.trial;
    auto& tally = tallies[task.variant];
    auto ids = error_ids(task.findings);
    ids.insert(aftermath[task.trial].begin(), aftermath[task.trial].end());
    const bool failed = result.fails(task) || !ids.empty();
    if (failed || task.verdict != Verdict::inconclusive) tally.judged_trials.insert(trial);
    if (!failed) continue;
    tally.failed_trials.insert(trial);
    tally.blame(task);
    for (const auto& id : ids) unplaced.erase(id);
    tally.errors.merge(ids);
  }

  // Findings about the experiment as a whole, such as a growing backlog, have no variant.
  if (!unplaced.empty()) {
    auto& whole = tallies[std::nullopt];
    whole.errors.merge(unplaced);
    for (const auto& task : result.tasks)
      if (task.group == Group::treatment) whole.blame(task);
  }
  return tallies;
}

// Some live tasks can never be judged, so those are tolerated. An unjudged canary is not.
bool has_unjudged(const ExperimentResult& result) {
  if (result.verdict == Verdict::inconclusive || result.incomplete) return true;
  bool any_judged = false;
  for (const auto& task : result.tasks) {
    if (task.group != Group::treatment) continue;
    if (task.verdict != Verdict::inconclusive)
      any_judged = true;
    else if (!task.live)
      return true;
  }
  return !any_judged;
}

int fewest_judged(const std::map<Variant, Tally>& tallies) {
  std::size_t fewest = 0;
  for (const auto& [variant, tally] : tallies)
    if (const auto judged = tally.judged_trials.size(); judged > 0)
      fewest = fewest == 0 ? judged : std::min(fewest, judged);
  return static_cast<int>(fewest);
}

}  // namespace

Outcome outcome_of(const ExperimentResult& result) {
  const auto status = result.held_open ? result.held_open->status : result.status;
  Outcome outcome{.experiment = result.name,
                  .question = result.question,
                  .fingerprint = result.fingerprint,
                  .verdict = result.verdict,
                  .status = status,
                  .seed = result.seed,
                  .trials = result.trials,
                  .unjudged = has_unjudged(result),
                  .fixes = result.fixes,
                  .file = result.file,
                  .other_files = result.other_files,
                  .committed = result.committed,
                  .variables = result.variables,
                  .settled_us = result.settled_us};
  const bool failed = outcome.has_failed() || result.acceptance;
  if (!failed && result.on_gateway())
    outcome.judged_trials = fewest_judged(tally_by_variant(result));
  if (!failed) return outcome;
  for (const auto& [variant, tally] : tally_by_variant(result)) {
    if (!tally.failed()) continue;
    outcome.failures.push_back({.variant = variant,
                                .verdict = tally.worst.value_or(Verdict::inconclusive),
                                .findings = {tally.errors.begin(), tally.errors.end()}});
    const auto bad = static_cast<int>(tally.failed_trials.size());
    const auto all = static_cast<int>(tally.judged_trials.size());
    const bool rarest = outcome.judged_trials == 0 || std::int64_t{bad} * outcome.judged_trials <
                                                          std::int64_t{outcome.failed_trials} * all;
    if (bad > 0 && rarest) {
      outcome.failed_trials = bad;
      outcome.judged_trials = all;
    }
  }
  // An empty list would be covered by any acceptance.
  if (outcome.failures.empty()) outcome.failures.push_back({.verdict = result.verdict});
  return outcome;
}

std::vector<Outcome> outcomes_of(const judge::RunResult& run) {
  std::vector<Outcome> outcomes;
  for (const auto& experiment : run.experiments) {
    auto& outcome = outcomes.emplace_back(outcome_of(experiment));
    outcome.run = run.run;
    outcome.started = run.started;
    outcome.by = run.by;
    outcome.commit = run.commit;
    outcome.unfinished = run.unfinished;
  }
  return outcomes;
}

std::string file_option(const std::string& file) {
  if (file.empty() || file == loader::default_file) return "";
  return " -f " + shell_quote(file.starts_with('-') ? "./" + file : file);
}

std::string describe(const Failure& failure) {
  auto text = failure.variant ? *failure.variant + ": " : "";
  text += word(failure.verdict);
  if (!failure.findings.empty()) text += " with " + join(failure.findings, ", ");
  return text;
}

std::string describe(const std::vector<Failure>& failures) {
  return join(map_to<std::string>(failures, [](const auto& one) { return describe(one); }), "; ");
}

}  // namespace squall::ledger
