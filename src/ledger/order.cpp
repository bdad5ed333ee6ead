#include "ledger/order.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <span>

#include "ledger/date.h"
#include "ledger/earlier_runs.h"

namespace squall::ledger {
namespace {

// A stable sort that parses each time only once.
void sort_by_time(std::vector<Outcome>& outcomes) {
  std::multimap<Moment, Outcome> sorted;
  for (auto& outcome : outcomes) {
    const auto time = settled_at(outcome);
    sorted.emplace(time, std::move(outcome));
  }
  outcomes.clear();
  for (auto& [time, outcome] : sorted) outcomes.push_back(std::move(outcome));
}

// Moves each fix that is dated before its failure to just after it. Returns whether any moved.
bool delay_early_fixes(std::vector<Outcome>& outcomes) {
  std::multimap<std::pair<std::string_view, std::string_view>, Outcome*> fixes;
  bool any = false;
  for (auto& outcome : outcomes) {
    const auto [first, last] = fixes.equal_range({outcome.experiment, outcome.run});
    for (auto fix = first; fix != last && outcome.has_failed(); ++fix) {
      fix->second->settled_us =
          (settled_at(outcome) + 1us - settled_at(fix->second->started, 0)).count();
      any = true;
    }
    if (outcome.fixes) fixes.insert({{outcome.experiment, outcome.fixes->run}, &outcome});
  }
  return any;
}

bool clears_own_failure(const Outcome& pass, std::span<const Outcome> earlier) {
  std::vector<Outcome> own;
  std::ranges::copy_if(earlier, std::back_inserter(own), [&](const Outcome& outcome) {
    return outcome.experiment == pass.experiment && !pass.is_beside(outcome);
  });
  return clears(pass, earlier_runs_of(own, version_of(pass)));
}

void link_replays(std::vector<Outcome>& outcomes) {
  std::map<std::string_view, UnfixedFailures> by_experiment;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    auto& outcome = outcomes[i];
    auto& unfixed = by_experiment[outcome.experiment];
    const auto* failing = unfixed.before(outcome);
    if (failing && outcome.has_passed() && outcome.seed == failing->seed &&
        !(outcome.fixes && outcome.fixes->run == failing->run) &&
        clears_own_failure(outcome, std::span(outcomes).first(i))) {
      outcome.status = Status::fixed;
      outcome.fixes = judge::RunLink{failing->run, failing->commit};
    }
    unfixed.add(outcome);
  }
}

}  // namespace

Moment settled_at(std::string_view started, std::int64_t settled_us) {
  // A published run may hold any number, so it is clamped to keep sums from overflowing.
  constexpr std::int64_t most = std::int64_t{1} << 60;
  return parse_time(started).value_or(std::chrono::sys_seconds{}) +
         Duration(std::clamp(settled_us, -most, most));
}

Moment settled_at(const Outcome& outcome) {
  return settled_at(outcome.started, outcome.settled_us);
}

Moment settled_at(const judge::RunResult& run) {
  return settled_at(run.started, run.experiments.empty() ? 0 : run.experiments.back().settled_us);
}

std::int64_t next_settled_us(std::string_view started, const std::vector<Outcome>& earlier) {
  auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  if (!earlier.empty()) now = std::max(now, settled_at(earlier.back()) + 1us);
  return (now - settled_at(started, 0)).count();
}

void put_in_order(std::vector<Outcome>& outcomes) {
  sort_by_time(outcomes);
  if (delay_early_fixes(outcomes)) sort_by_time(outcomes);
  link_replays(outcomes);
}

void mark_fixed(judge::RunResult& run, const std::string& experiment, const judge::RunLink& fixes) {
  for (auto& result : run.experiments) {
    if (result.name != experiment || result.fixes) continue;
    result.fixes = fixes;
    (result.held_open ? result.held_open->status : result.status) = Status::fixed;
  }
}

bool supersedes(const judge::RunResult& run, const judge::RunResult& stored) {
  return stored.unfinished && (!run.unfinished || settled_at(run) > settled_at(stored));
}

}  // namespace squall::ledger
