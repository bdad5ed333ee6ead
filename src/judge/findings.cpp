#include "judge/findings.h"

#include <algorithm>
#include <array>
#include <map>

namespace squall::judge {
namespace {

// The most telling first.
constexpr std::array checks{
    cut_stream_accepted, false_success,     duplicate_effect,   crashed,
    poison_loop,         invalid_accepted,  auth_loop,          retry_unbounded,
    retry_over_budget,   timeout_missing,   timeout_too_tight,  timeout_inversion,
    orphaned_work,       partial_effects,   unrecorded_failure, silent_lag,
    refresh_stampede,    false_failure,     text_mangled,       retry_after_ignored,
    no_backoff,          failure_exits_zero};

}  // namespace

std::vector<Finding> findings_of(const TaskFacts& facts) {
  std::vector<Finding> findings;
  for (const auto check : checks)
    if (auto finding = check(facts)) findings.push_back(std::move(*finding));
  return findings;
}

// Which task made which attempt is unknown, so together they get the budget of all the tasks.
std::vector<Finding> findings_of_unattributed(const TaskFacts& facts) {
  std::map<std::string_view, Attempts> pooled;
  for (const auto& attempts :
       attempts_of(facts.trial.unattributed, facts.baseline.variety, facts.setup.max_attempts)) {
    if (attempts.count() < 2) continue;
    auto& pool = pooled[attempts.first().start->normalized_digest];
    if (attempts.count() <= pool.count()) continue;
    pool = {attempts.calls, attempts.budget * facts.peers};
  }
  TaskFacts unattributed{facts.setup, facts.trial, facts.task, facts.baseline, facts.ending};
  for (auto& [normalized_digest, attempts] : pooled)
    unattributed.attempts.push_back(std::move(attempts));
  std::vector<Finding> findings;
  for (const auto check : {auth_loop, retry_unbounded, retry_over_budget})
    if (auto finding = check(unattributed)) findings.push_back(std::move(*finding));
  return findings;
}

}  // namespace squall::judge
