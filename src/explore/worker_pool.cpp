#include "explore/worker_pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explore/causes.h"
#include "judge/judge.h"
#include "report/reasons.h"

namespace squall::explore {
namespace {

constexpr Duration tick_every = 200ms;

history::Events without_required_rejection(history::Events events) {
  for (auto& event : events)
    if (auto* start = std::get_if<history::TaskStart>(&event.body)) start->must_reject = false;
  return events;
}

}  // namespace

WorkerPool::WorkerPool(const loader::Setting& setting, Redactor& redactor, std::uint64_t seed,
                       Duration budget, std::function<void(const std::string&)> tick)
    : setting_(setting),
      redactor_(redactor),
      seed_(seed),
      budget_(budget),
      tick_(std::move(tick)),
      services_(setting.plan(), waiter_, redactor) {}

void WorkerPool::check_budget() const {
  if (time_left() <= 0us) throw Stop(fmt::format("the budget of {} was spent", show(budget_)));
}

// Where a workspace is a copy, the next job has only the last one's changes to undo.
process::Workspace* WorkerPool::free_workspace() {
  const auto& folder = setting_.plan().agent->workspace;
  if (folder.empty()) return nullptr;
  for (auto& workspace : workspaces_)
    if (std::ranges::count(running_, &workspace, &Running::workspace) == 0) return &workspace;
  return &workspaces_.emplace_back(folder);
}

void WorkerPool::start(const Case& one, const Trace* control, std::string doing) {
  const auto& plan = setting_.plan();
  services_.start_all();
  check_budget();
  if (most_writes_ && tally_.writes > 0 && tally_.writes >= *most_writes_)
    throw Stop(fmt::format("it had made {}, and {} {} allowed",
                           counted(static_cast<std::size_t>(tally_.writes), "real write"),
                           *most_writes_, *most_writes_ == 1 ? "was" : "were"));
  JobSpec spec{.experiment = one.faults.empty() ? plan::Experiment{.name = one.name,
                                                                   .question = one.question,
                                                                   .task = plan.task}
                                                : setting_.experiment(to_yaml(one)),
               .control = control};
  // The first control has shown whether a second task works.
  if (one.faults.empty() && tally_.trials > 0) spec.experiment.task.aftermath = false;
  spec.setup = history::setup_of(plan, spec.experiment, redactor_);
  spec.setup.seed = seed_;
  spec.setup.trials = 1;
  spec.workspace = free_workspace();
  auto job = std::make_unique<Job>(plan, redactor_, spec);
  ++tally_.trials;
  running_.push_back({.tried = {.made = one, .setup = std::move(spec.setup)},
                      .doing = std::move(doing),
                      .borrowed_controls = control != nullptr ? control->trials() : 0,
                      .began = monotonic_now(),
                      .workspace = spec.workspace,
                      .job = std::move(job)});
  for (auto& running : running_) running.tried.alone = running.tried.alone && busy() == 1;
}

CaseRun WorkerPool::await() {
  auto found = running_.end();
  const auto any_done = [&] {
    found = std::ranges::find_if(running_, [](Running& running) { return running.job->done(); });
    return found != running_.end();
  };
  do {
    check_budget();
    tick_(running_.front().doing);
  } while (!waiter_.until(any_done, std::min(tick_every, time_left())));
  auto running = std::move(*found);
  running_.erase(found);
  // If a service died, the agent's behaviour says nothing about the fault.
  waiter_.turn(0us);
  if (const auto why = services_.failure()) throw RunError(*why);
  return finish(running);
}

CaseRun WorkerPool::finish(Running& running) {
  auto tried = std::move(running.tried);
  tried.trace = running.job->trace();
  tried.cost = monotonic_now() - running.began;
  const auto& events = tried.trace.events;
  const int first_trial = running.borrowed_controls;
  tally_.trials += tried.trace.trials() - first_trial - 1;
  tally_.writes += real_writes(tried.setup, events, first_trial);

  const auto undemanding =
      tried.made.guesses_field ? without_required_rejection(events) : history::Events{};
  judge::Judge judge(tried.setup, tried.made.guesses_field ? undemanding : events);
  const auto judgement = judge.judgement();
  const auto result = report::in_words(judgement);
  tried.seen = observe(tried.setup, events, result);
  if (tried.made.faults.empty()) add_reply_forms(tried.seen, tried.trace.profile.exchanges);
  if (tried.seen.failed()) tried.seen.causes = causes_of(judgement);
  tried.advice = result.advice;
  tried.control_failed = first_trial == 0 && judge.wanted().control_failed;
  tally_.timings.add(result.timings);
  return tried;
}

CaseRun WorkerPool::run(const Case& one, const Trace* control, std::string doing) {
  start(one, control, std::move(doing));
  return await();
}

void WorkerPool::cancel_all() {
  for (auto& running : running_) running.job->cancel();
  running_.clear();
}

}  // namespace squall::explore
