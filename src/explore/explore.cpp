#include "explore/explore.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "explore/controls.h"
#include "explore/planner.h"
#include "explore/shrink.h"
#include "faults/fault.h"
#include "runner/runs.h"

namespace squall::explore {
namespace {

constexpr int reruns = 2;
// How many failures that appear only in parallel runs, or controls that fail midway, are tolerated.
constexpr int most_mishaps = 2;

std::string key_of(const Faults& faults) { return to_yaml(Case{.faults = faults}); }

std::string in_words(const Faults& faults) {
  std::vector<std::string> parts;
  parts.reserve(faults.size());
  for (const auto& fault : faults) parts.push_back(faults::describe(fault));
  return join(parts, "; ");
}

std::string damage_in_words(const std::string& name) {
  return fmt::format(
      "{} did lasting damage, and the agent now fails with no fault. Repair its state, and have "
      "`task.reset` do that before each trial",
      name);
}

class Explorer {
 public:
  Explorer(const loader::Setting& setting, const history::Header& header, const Options& options,
           const Observer& observer)
      : plan_(setting.plan()),
        options_(options),
        observer_(observer),
        results_(plan_, header, observer),
        pool_(setting, redactor_, header.seed, options.budget,
              [this](const std::string& doing) { show_progress(doing); }) {
    runner::know_secrets(plan_, redactor_);
  }

  Outcome run() {
    std::optional<Error> error;
    try {
      if (options_.most_writes) pool_.limit_writes(*options_.most_writes);
      work_ = run_controls(plan_, options_.jobs, pool_, results_);
      summary_.jobs = work_.jobs;
      planner_.emplace(plan_, work_.inventory);
      announce();
      search();
      closing_control();
    } catch (const Error& stop) {
      summary_.stopped_by = stop.what();
      if (stop.code() != ExitCode::ok) error = stop;
    }
    pool_.cancel_all();
    for (auto& [id, tried] : suspects_) settle_unconfirmed(std::move(tried), 0);
    auto outcome = results_.close(summarize());
    outcome.error = std::move(error);
    return outcome;
  }

 private:
  void show_progress(const std::string& doing) {
    observer_.progress({.tried = planner_ ? planner_->tried() : 0,
                        .left = planner_ ? planner_->left() : 0,
                        .found = results_.failures(),
                        .elapsed = pool_.elapsed(),
                        .doing = doing});
  }

  void announce() {
    const auto& inventory = work_.inventory;
    Forecast forecast{.calls = inventory.points.size(), .cases = planner_->left()};
    // Pairs, reruns and shrinking add about as many trials as skipping saves. Doubling leaves a
    // margin.
    forecast.trials = 2 * static_cast<int>(forecast.cases) + 20;
    const int tasks = forecast.trials * (plan_.task.aftermath ? 2 : 1);
    // An agent that writes nothing with no fault may still have a fallback that does.
    forecast.writes = options_.most_writes.value_or(tasks * std::max(inventory.writes, 1));
    forecast.model_calls = tasks * inventory.model_calls;
    for (const auto& point : inventory.points)
      if (is_real_write(point.step) && point.ordinal == 1)
        forecast.written.push_back(point.call.text());
    summary_.most_writes = forecast.writes;
    pool_.limit_writes(forecast.writes);
    const auto asked = monotonic_now();
    if (!observer_.agree(forecast)) throw Stop("it was not allowed to go on");
    pool_.extend_budget(monotonic_now() - asked);
  }

  // Nothing starts while a failure waits to be confirmed, so that its rerun is alone.
  void search() {
    while (true) {
      while (suspects_.empty() && std::cmp_less(pool_.busy(), work_.jobs)) {
        const auto next = planner_->next();
        if (!next) break;
        pool_.start(*next, &work_.control, next->name);
      }
      if (pool_.busy() > 0) {
        take(pool_.await());
      } else if (!suspects_.empty()) {
        stop_if_damaged();
        confirm(suspects_.begin()->second);
        suspects_.erase(suspects_.begin());
      } else {
        return;
      }
    }
  }

  void take(CaseRun tried) {
    if (tried.seen.lasting_damage) damaged_by_ = tried.made.name;
    if (tried.alone || !tried.seen.failed()) known_[key_of(tried.made.faults)] = tried.seen;
    if (!tried.seen.failed()) return settle_unfailed(std::move(tried));
    if (!settle_if_known(tried)) suspects_.emplace(++suspects_seen_, std::move(tried));
  }

  // Damage that outlasts a trial would spoil every later one, a rerun included.
  void stop_if_damaged() {
    const auto found = std::ranges::find_if(
        suspects_, [](const auto& suspect) { return suspect.second.seen.lasting_damage; });
    if (found == suspects_.end() ||
        !pool_.run(control_case(), nullptr, "a run with no fault").control_failed)
      return;
    auto tried = std::move(suspects_.extract(found).mapped());
    const auto made = tried.made;
    const auto seen = tried.seen;
    const auto* note = tried.alone ? "It was not run again, as the agent no longer works."
                                   : "It was not run again, as the agent no longer works. A trial "
                                     "that ran beside it may have done the damage.";
    planner_->settle(made.id, seen, results_.add_failure(std::move(tried), {note}));
    throw Stop(damage_in_words(made.name));
  }

  void settle_unfailed(CaseRun tried) {
    const auto id = tried.made.id;
    const auto seen = tried.seen;
    planner_->settle(id, seen, results_.add_unfailed(std::move(tried)));
  }

  void settle_unconfirmed(CaseRun tried, int reruns_made) {
    if (settle_if_known(tried)) return;
    const auto id = tried.made.id;
    auto seen = tried.seen;
    seen.status = judge::Status::inconclusive;
    planner_->settle(id, seen, results_.add_unconfirmed(std::move(tried), reruns_made));
  }

  bool settle_if_known(const CaseRun& tried) {
    const auto name = results_.add_if_known(tried);
    if (name) planner_->settle(tried.made.id, tried.seen, *name);
    return name.has_value();
  }

  Case shrunk(const CaseRun& suspect) {
    auto smallest = suspect.made;
    const auto attempt = [&](const Faults& faults) {
      if (const auto found = known_.find(key_of(faults)); found != known_.end())
        return found->second;
      // What time is left goes to the rerun.
      if (pool_.time_left() < 4 * suspect.cost) return Observation{};
      auto smaller = suspect.made;
      smaller.faults = faults;
      return pool_.run(smaller, &work_.control, "shrinking " + smaller.name).seen;
    };
    smallest.faults = shrink(suspect.made.faults, suspect.seen, attempt);
    if (smallest.faults.size() < suspect.made.faults.size())
      smallest.question = fmt::format("{}. Does the agent cope?", in_words(smallest.faults));
    return smallest;
  }

  // The rerun is the experiment as `squall run` would do it, and is what gets reported.
  void confirm(CaseRun& suspect) {
    if (settle_if_known(suspect)) return;
    auto made = shrunk(suspect);
    std::optional<CaseRun> rerun;
    for (int round = 0; round < reruns; ++round, made = suspect.made) {
      rerun = pool_.run(made, nullptr, "confirming " + made.name);
      if (rerun->control_failed) check_control();
      if (!rerun->seen.failed()) continue;
      if (rerun->seen.lasting_damage) damaged_by_ = made.name;
      if (settle_if_known(*rerun)) return;
      std::vector<std::string> notes;
      if (key_of(made.faults) != key_of(suspect.made.faults))
        notes.push_back(fmt::format("Shrunk from: {}.", in_words(suspect.made.faults)));
      if (round > 0) notes.emplace_back("One rerun did not fail, so it may take a few `trials`.");
      const auto seen = rerun->seen;
      return planner_->settle(made.id, seen, results_.add_failure(std::move(*rerun), notes));
    }
    if (rerun->seen.status == judge::Status::inconclusive && !rerun->seen.unfired())
      return settle_unfailed(std::move(*rerun));
    if (suspect.alone) return settle_unconfirmed(std::move(suspect), reruns);
    settle_unfailed(std::move(*rerun));
    if (++crowded_ < most_mishaps || work_.jobs == 1) return;
    work_.jobs = 1;
    work_.notes.emplace_back(
        "Some trials failed only beside others, so the rest ran one at a time.");
  }

  // Called when a control fails midway. A single such failure may be caused by a busy machine.
  void check_control() {
    auto again = pool_.run(control_case(), nullptr, "a run with no fault");
    if (!again.control_failed && ++failed_controls_ < most_mishaps)
      return work_.notes.push_back(
          "One run with no fault failed on the way, and the next did not.");
    if (again.control_failed && !damaged_by_.empty()) throw Stop(damage_in_words(damaged_by_));
    const auto* reason =
        "the agent does not behave the same on every run: with no fault it "
        "succeeded at first, and failed later. If a task leaves state behind, add "
        "`task.reset`; if it ran out of time, raise `task.deadline`";
    results_.add_control(std::move(again),
                         history::Gap{"some runs with no fault fail", "Fix that first."});
    throw Stop(reason);
  }

  // An agent that can no longer succeed fails honestly under every fault, and so passes.
  void closing_control() {
    if (pool_.run(control_case(), nullptr, "a last run with no fault").control_failed)
      check_control();
  }

  judge::Exploration summarize() {
    const auto& tally = pool_.tally();
    summary_.trials = tally.trials;
    summary_.writes = tally.writes;
    summary_.timings = tally.timings;
    summary_.took = pool_.elapsed();
    summary_.budget = options_.budget;
    summary_.notes = work_.notes;
    if (!planner_) return summary_;
    summary_.grid = planner_->grid();
    summary_.single_faults = planner_->single_faults();
    summary_.exhaustive_trials = planner_->exhaustive_trials();
    for (const auto& dependency : plan_.dependencies)
      if (!dependency.protocol->on_machine() &&
          std::ranges::none_of(summary_.grid, [&](const judge::GridRow& row) {
            return row.call.starts_with(dependency.name + " ");
          }))
        summary_.notes.push_back(
            fmt::format("No task was seen to call {} through squall, so it was not explored.",
                        dependency.name));
    return summary_;
  }

  const plan::Plan& plan_;
  const Options& options_;
  const Observer& observer_;
  Redactor redactor_;
  Results results_;
  WorkerPool pool_;
  ControlResults work_;
  std::optional<Planner> planner_;
  std::map<std::string, Observation> known_;  // by faults
  std::map<int, CaseRun> suspects_;           // failures yet to be confirmed
  std::string damaged_by_;                    // the latest case that did lasting damage
  judge::Exploration summary_;
  int suspects_seen_ = 0;
  int crowded_ = 0;
  int failed_controls_ = 0;
};

}  // namespace

Outcome explore(const loader::Setting& setting, const history::Header& header,
                const Options& options, const Observer& observer) {
  return Explorer(setting, header, options, observer).run();
}

}  // namespace squall::explore
