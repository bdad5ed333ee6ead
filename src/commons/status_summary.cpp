#include "commons/status_summary.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/limits.h"
#include "base/map_to.h"
#include "commons/json.h"
#include "ledger/detail.h"
#include "ledger/earlier_runs.h"
#include "ledger/order.h"

namespace squall::report {
BOOST_DESCRIBE_STRUCT(Change, (), (experiment, from, to, at, run, entry));
}  // namespace squall::report

namespace squall::commons {
namespace {

using judge::Status;
using ledger::Outcome;

using Outcomes = std::set<const Outcome*>;

// Keeps the outcomes that ledger/earlier_runs.cpp needs for the experiment version of `of`.
void keep_needed(const std::vector<Outcome>& outcomes, const Outcome& of, Outcomes& kept) {
  const auto earlier_runs = ledger::earlier_runs_of(outcomes, ledger::version_of(of));
  kept.insert({earlier_runs.failing, earlier_runs.first_failing, earlier_runs.abandoned});
  const auto& left = earlier_runs.left_behind;
  kept.insert(left.end() - std::min<std::ptrdiff_t>(std::ssize(left), limits::summary_runs),
              left.end());
  const auto keep_last = [&](const auto& test) {
    const auto found = std::find_if(earlier_runs.runs.rbegin(), earlier_runs.runs.rend(), test);
    if (found != earlier_runs.runs.rend()) kept.insert(*found);
  };
  keep_last([](const Outcome* run) { return run->status != Status::inconclusive; });
  // A pass on the failing commit shows the failure to be intermittent.
  keep_last([&](const Outcome* run) {
    return earlier_runs.failing && run->has_passed() && run->commit == earlier_runs.failing->commit;
  });
  // If an older failure is published late, these two show that it has been superseded.
  keep_last([](const Outcome* run) { return run->status == Status::fixed; });
  keep_last([](const Outcome* run) { return run->has_failed(); });
}

// Keeps the latest outcomes, and the older ones that the latest versions need.
void forget(std::vector<Outcome>& outcomes) {
  if (outcomes.size() <= limits::summary_runs) return;
  Outcomes kept;
  std::vector<ledger::Version> versions;
  for (std::size_t age = 0; age < outcomes.size(); ++age) {
    const auto& outcome = outcomes[outcomes.size() - 1 - age];
    if (age < limits::summary_runs) kept.insert(&outcome);
    const auto is_same = [&](const ledger::Version& version) { return version.is_of(outcome); };
    if (versions.size() == limits::summary_runs || std::ranges::any_of(versions, is_same)) continue;
    versions.push_back(ledger::version_of(outcome));
    keep_needed(outcomes, outcome, kept);
  }
  // Keep the failure that each kept pass followed, or the pass would seem to fix an older one.
  ledger::UnfixedFailures unfixed;
  for (const auto& outcome : outcomes) {
    if (outcome.has_passed() && kept.contains(&outcome)) kept.insert(unfixed.before(outcome));
    unfixed.add(outcome);
  }
  // Each file's failure stands by itself.
  for (const auto* failure :
       unfixed.all() | std::views::reverse | std::views::take(limits::summary_runs))
    kept.insert(failure);
  // A failure that is kept must not lose its fix.
  std::set<std::string_view> failed;
  for (const auto& outcome : outcomes) {
    if (outcome.fixes && failed.erase(outcome.fixes->run) > 0) kept.insert(&outcome);
    if (kept.contains(&outcome) && !outcome.failures.empty()) failed.insert(outcome.run);
  }
  std::vector<Outcome> rest;
  for (auto& outcome : outcomes)
    if (kept.contains(&outcome)) rest.push_back(std::move(outcome));
  outcomes = std::move(rest);
}

// For a summary from a release that stored no changes: those that its outcomes still show.
report::Changes changes_in(const StatusSummary& summary) {
  StatusSummary then{summary.name};
  for (const auto& outcome : summary.outcomes) {
    then.outcomes.push_back(outcome);
    auto status = then.status(ledger::utc_today());
    if (outcome.status == Status::accepted) status.status = Status::accepted;
    report::note_status(then.changes, status, {.at = outcome.started, .run = outcome.run});
  }
  report::note_status(then.changes, summary.status(ledger::utc_today()));
  return then.changes;
}

}  // namespace

void fields(StatusSummary::Fix& x, auto&& f) {
  f("run", x.run);
  f("fixes_run", x.fixes.run);
  f("fixes_commit", x.fixes.commit);
}

void StatusSummary::add(std::vector<Outcome> more) {
  std::set<std::string_view> runs;
  for (const auto& outcome : more) runs.insert(outcome.run);
  std::erase_if(outcomes, [&](const Outcome& outcome) { return runs.contains(outcome.run); });
  std::ranges::move(more, std::back_inserter(outcomes));
  ledger::put_in_order(outcomes);
  for (const auto& outcome : outcomes) {
    if (!outcome.fixes) continue;
    std::erase_if(fixes, [&](const Fix& fix) { return fix.run == outcome.run; });
    if (fixes.size() >= limits::listed_entries) fixes.erase(fixes.begin());
    fixes.push_back({outcome.run, *outcome.fixes});
  }
  forget(outcomes);
}

bool StatusSummary::may_have_forgotten_fix_of(const std::string& run) const {
  const auto found = std::ranges::find(outcomes, run, &Outcome::run);
  return std::cmp_greater(outcomes.end() - found, limits::summary_runs) &&
         ledger::earlier_runs_of(outcomes, ledger::version_of(*found)).failing == &*found;
}

bool StatusSummary::is_latest(const std::string& run) const {
  return !outcomes.empty() && outcomes.back().run == run;
}

bool StatusSummary::has_none_after(const judge::RunResult& run) const {
  return outcomes.empty() || is_latest(run.run) ||
         ledger::settled_at(outcomes.back()) < ledger::settled_at(run);
}

void StatusSummary::note_change_by(const Entry& entry) {
  // By the entry's own date, so that an import finds the same changes.
  const auto day = ledger::parse_date(entry.at.substr(0, 10)).value_or(ledger::utc_today());
  report::note_status(changes, status(day),
                      {.at = entry.result ? entry.result->started : entry.at,
                       .run = entry.run,
                       .entry = entry.number});
  if (changes.size() > limits::listed_entries) changes.erase(changes.begin());
}

void StatusSummary::accept(const Entry& entry) {
  std::erase_if(acceptances,
                [&](const InForce& held) { return entry.acceptance->replaces(held.acceptance); });
  if (acceptances.size() >= limits::summary_runs) acceptances.erase(acceptances.begin());
  acceptances.push_back({entry.key, attributed(entry)});
}

void StatusSummary::withdraw(const std::string& key) {
  std::erase_if(acceptances, [&](const InForce& held) { return held.key == key; });
}

bool StatusSummary::holds(const std::string& key) const {
  return std::ranges::count(acceptances, key, &InForce::key) > 0;
}

ledger::ExperimentStatus StatusSummary::status(ledger::Date today) const {
  const auto in_force = map_to<ledger::Acceptance>(acceptances, &InForce::acceptance);
  plan::Plan plan;
  auto& experiment = plan.experiments.emplace_back();
  experiment.name = name;
  if (!in_force.empty()) experiment.fingerprint = in_force.back().fingerprint;
  if (!outcomes.empty()) {
    experiment.question = outcomes.back().question;
    experiment.fingerprint = outcomes.back().fingerprint;
    // The commons cannot see the file, so a retirement with no verdict since says that it is gone.
    const auto earlier_runs =
        ledger::earlier_runs_of(outcomes, ledger::version_of(outcomes.back()));
    if (earlier_runs.failing && ledger::find_retirement(in_force, *earlier_runs.failing) &&
        earlier_runs.passes_since_failing().empty())
      plan.experiments.clear();
  }
  return ledger::statuses(plan, outcomes, in_force, today).experiments.front();
}

std::string summary_text(const StatusSummary& summary) {
  bj::array outcomes, acceptances;
  for (const auto& outcome : summary.outcomes)
    outcomes.push_back(json::parse(ledger::to_detail(outcome)));
  for (const auto& held : summary.acceptances)
    acceptances.push_back(bj::object{
        {"key", held.key}, {"acceptance", json::parse(ledger::to_detail(held.acceptance))}});
  return bj::serialize(bj::object{{"name", json::write(summary.name)},
                                  {"outcomes", outcomes},
                                  {"acceptances", acceptances},
                                  {"changes", json::write(summary.changes)},
                                  {"fixes", json::write(summary.fixes)}});
}

StatusSummary summary_from(std::string_view text) {
  const auto value = json::parse(text);
  StatusSummary summary{.name = std::string(value.at("name").as_string())};
  for (const auto& outcome : value.at("outcomes").as_array())
    summary.outcomes.push_back(ledger::outcome_from_detail(bj::serialize(outcome)));
  for (const auto& held : value.at("acceptances").as_array())
    summary.acceptances.push_back(
        {std::string(held.at("key").as_string()),
         ledger::acceptance_from_detail(bj::serialize(held.at("acceptance")))});
  if (const auto* fixes = value.as_object().if_contains("fixes"))
    json::read(*fixes, summary.fixes, "fixes");
  else
    summary.add({});  // an older release stored it unsorted; this sorts it
  if (const auto* changes = value.as_object().if_contains("changes"))
    json::read(*changes, summary.changes, "changes");
  else
    summary.changes = changes_in(summary);
  return summary;
}

}  // namespace squall::commons
