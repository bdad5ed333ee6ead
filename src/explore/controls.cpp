#include "explore/controls.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "explore/reach.h"
#include "judge/thresholds.h"

namespace squall::explore {
namespace {

constexpr std::size_t named_calls = 6;

std::string some_of(const std::set<std::string>& calls) {
  std::vector<std::string> names(calls.begin(), calls.end());
  names.resize(std::min(names.size(), named_calls));
  return join(names, ", ") + (calls.size() > names.size() ? ", and more" : "");
}

CaseRun lone_control(std::size_t earlier, WorkerPool& pool, Results& results) {
  auto tried = pool.run(control_case(), nullptr, "a run with no fault");
  if (!tried.control_failed) return tried;
  const bool unseen = tried.seen.steps.empty();
  results.add_control(std::move(tried));
  if (earlier == 0 && unseen)
    throw Stop("the agent made no call that squall can see, and did not pass with no fault");
  if (earlier == 0) throw Stop("the agent fails with no fault, so no fault can be judged");
  throw Stop(fmt::format(
      "the agent does not behave the same on every run: with no fault it succeeded {}, and then "
      "failed. If a task leaves state behind, add `task.reset`; if it ran out of time, raise "
      "`task.deadline`",
      earlier == 1 ? "once" : "twice"));
}

// Whether two tasks can run at once. Upstream state or the agent's own files may make them collide,
// and the experiment file cannot tell.
bool can_run_in_parallel(WorkerPool& pool, const std::function<void(const CaseRun&)>& keep) {
  for (int i = 0; i < 2; ++i)
    pool.start(control_case(), nullptr, "two runs at once, with no fault");
  const auto one = pool.await();
  const auto two = pool.await();
  if (one.control_failed || two.control_failed) return false;
  keep(one);
  return true;
}

// Gives each trial as much of its own as works. Returns why they must run one at a time, if so.
std::optional<std::string> isolate(const plan::Plan& plan, WorkerPool& pool,
                                   const std::function<void(const CaseRun&)>& keep) {
  for (const auto isolation : {Isolation::own_services, Isolation::own_port}) {
    if (shared_state(plan, isolation) || !pool.can_give(isolation)) continue;
    pool.isolation = isolation;
    try {
      if (can_run_in_parallel(pool, keep)) return std::nullopt;
    } catch (const RunError&) {
      pool.cancel_all();  // a service does not start in there
    }
  }
  pool.isolation = Isolation::none;
  if (auto shared = shared_state(plan)) return shared;
  if (can_run_in_parallel(pool, keep)) return std::nullopt;
  return "two tasks at once did not both succeed";
}

history::Gap no_calls_seen(const plan::Plan& plan) {
  return {
      "the agent made no call that squall can see",
      plan.dependencies.empty()
          ? "List what it calls under `dependencies`; `squall init -- COMMAND` finds them."
          : "It must take each URL from the variable in that dependency's `env`. For a URL that "
            "is set in code, add `capture: true` under `agent`."};
}

}  // namespace

Case control_case() {
  return {.name = "control", .question = "With no fault, does the agent do its task every time?"};
}

ControlResults run_controls(const plan::Plan& plan, int jobs, WorkerPool& pool, Results& results) {
  auto first = lone_control(0, pool, results);
  if (points_of(plan, first.seen.steps).empty()) {
    const auto doubt = no_calls_seen(plan);
    results.add_control(std::move(first), doubt);
    throw Stop(doubt.reason);
  }
  ControlResults summary{.control = first.trace};
  std::vector controls{first.seen};
  const auto keep = [&](const CaseRun& control) {
    controls.push_back(control.seen);
    summary.control.append(control.trace);
  };
  keep(lone_control(1, pool, results));
  const auto shared = jobs > 1 ? isolate(plan, pool, keep) : std::nullopt;
  if (shared) summary.notes.push_back(fmt::format("Trials ran one at a time: {}.", *shared));
  summary.jobs = shared ? 1 : jobs;
  while (std::ssize(controls) < judge::enough_controls)
    keep(lone_control(controls.size(), pool, results));

  summary.inventory = inventory_of(plan, controls);
  auto& found = summary.inventory;
  if (!found.erratic) {
    if (!found.unsteady.empty())
      summary.notes.push_back(
          fmt::format("Only some runs with no fault called {}.", some_of(found.unsteady)));
    return summary;
  }
  const auto* reason = "the agent behaves differently on every run";
  results.add_control(
      std::move(first),
      history::Gap{
          fmt::format("{}: no two of {} runs with no fault made the same calls. Only some "
                      "called {}",
                      reason, controls.size(), some_of(found.unsteady)),
          "Only the calls that every run makes are explored. Make the runs alike: give the "
          "model a `replay` file or a temperature of 0, and clear state with `task.reset`."});
  std::erase_if(found.points, [&](const InjectionPoint& point) {
    return !found.steady.contains(point.call.text());
  });
  if (found.points.empty()) throw Stop(reason);
  return summary;
}

}  // namespace squall::explore
