#include "commons/course.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "commons/json.h"
#include "ledger/detail.h"
#include "ledger/trail.h"

namespace squall::commons {
namespace {

using judge::Status;
using ledger::Outcome;

void settle_pass(Outcome& outcome, const std::vector<Outcome>& earlier) {
  const auto trail = ledger::trail_of(earlier, outcome.experiment, outcome.fingerprint);
  if (!trail.failing || (outcome.fixes && outcome.fixes->run == trail.failing->run)) return;
  if (!ledger::rerun_of(trail, nullptr)->is_met_by(outcome.seed, outcome.tries())) return;
  outcome.status = Status::fixed;
  outcome.fixes = judge::RunLink{trail.failing->run, trail.failing->commit};
}

// Keeps the latest outcomes, and the older ones that the rules of ledger/trail.cpp look back to.
void forget(std::vector<Outcome>& outcomes) {
  if (outcomes.size() <= limits::course_runs) return;
  std::set<const Outcome*> kept;
  std::set<std::string_view> fingerprints, judged;
  bool fix_kept = false;
  for (std::size_t age = 0; age < outcomes.size(); ++age) {
    const auto& outcome = outcomes[outcomes.size() - 1 - age];
    if (age < limits::course_runs) kept.insert(&outcome);
    if (outcome.status == Status::fixed && !std::exchange(fix_kept, true)) kept.insert(&outcome);
    if (fingerprints.size() < limits::course_runs &&
        fingerprints.insert(outcome.fingerprint).second) {
      const auto trail = ledger::trail_of(outcomes, outcome.experiment, outcome.fingerprint);
      kept.insert({trail.failing, trail.first_failing, trail.abandoned});
    }
    if (outcome.status != Status::inconclusive && fingerprints.contains(outcome.fingerprint) &&
        judged.insert(outcome.fingerprint).second)
      kept.insert(&outcome);
  }
  // A failure that is kept must not lose its fix.
  for (auto fix = outcomes.begin(); fix != outcomes.end(); ++fix)
    if (fix->fixes && std::any_of(outcomes.begin(), fix, [&](const Outcome& failed) {
          return failed.fingerprint == fix->fingerprint && !failed.failures.empty() &&
                 kept.contains(&failed) && failed.run == fix->fixes->run;
        }))
      kept.insert(&*fix);
  std::vector<Outcome> rest;
  for (auto& outcome : outcomes)
    if (kept.contains(&outcome)) rest.push_back(std::move(outcome));
  outcomes = std::move(rest);
}

}  // namespace

void Course::add(Outcome outcome) {
  if (outcome.status == Status::passed || outcome.status == Status::fixed)
    settle_pass(outcome, outcomes);
  outcomes.push_back(std::move(outcome));
  forget(outcomes);
}

void Course::accept(const Entry& entry) {
  std::erase_if(acceptances, [&](const InForce& held) {
    return held.acceptance.fingerprint == entry.acceptance->fingerprint;
  });
  if (acceptances.size() >= limits::course_runs) acceptances.erase(acceptances.begin());
  acceptances.push_back({entry.key, attributed(entry)});
}

void Course::withdraw(const std::string& key) {
  std::erase_if(acceptances, [&](const InForce& held) { return held.key == key; });
}

bool Course::holds(const std::string& key) const {
  return std::ranges::count(acceptances, key, &InForce::key) > 0;
}

ledger::Standing Course::standing(ledger::Date today) const {
  std::vector<ledger::Acceptance> in_force;
  in_force.reserve(acceptances.size());
  for (const auto& held : acceptances) in_force.push_back(held.acceptance);
  plan::Plan plan;
  auto& experiment = plan.experiments.emplace_back();
  experiment.name = name;
  if (!in_force.empty()) experiment.fingerprint = in_force.back().fingerprint;
  if (!outcomes.empty()) {
    experiment.question = outcomes.back().question;
    experiment.fingerprint = outcomes.back().fingerprint;
  }
  return ledger::standings(plan, outcomes, in_force, today).experiments.front();
}

std::string course_text(const Course& course) {
  bj::array outcomes, acceptances;
  for (const auto& outcome : course.outcomes)
    outcomes.push_back(json::parse(ledger::to_detail(outcome)));
  for (const auto& held : course.acceptances)
    acceptances.push_back(bj::object{
        {"key", held.key}, {"acceptance", json::parse(ledger::to_detail(held.acceptance))}});
  return bj::serialize(bj::object{
      {"name", json::write(course.name)}, {"outcomes", outcomes}, {"acceptances", acceptances}});
}

Course course_from(std::string_view text) {
  const auto value = json::parse(text);
  Course course{.name = std::string(value.at("name").as_string())};
  for (const auto& outcome : value.at("outcomes").as_array())
    course.outcomes.push_back(ledger::outcome_from_detail(bj::serialize(outcome)));
  for (const auto& held : value.at("acceptances").as_array())
    course.acceptances.push_back(
        {std::string(held.at("key").as_string()),
         ledger::acceptance_from_detail(bj::serialize(held.at("acceptance")))});
  return course;
}

}  // namespace squall::commons
