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

bool WorkerPool::can_give(Isolation wanted) const {
  if (wanted == Isolation::own_port) return !process::why_calls_cannot_be_filtered();
  return services_.can_be_copied() && process::make_network();
}

WorkerPool::Lane& WorkerPool::free_lane() {
  const auto& plan = setting_.plan();
  const auto free = std::ranges::find_if(lanes_, [&](const Lane& lane) {
    return std::ranges::count(running_, &lane, &Running::lane) == 0;
  });
  auto& lane = free != lanes_.end() ? *free : lanes_.emplace_back();
  if (!lane.workspace && !plan.agent->workspace.empty())
    lane.workspace.emplace(plan.agent->workspace);
  if (isolation != Isolation::own_services) {
    lane.services.reset();
  } else if (!lane.services) {
    lane.network = process::make_network();
    if (!lane.network) throw RunError("cannot make a network for a trial");
    lane.services.emplace(plan, waiter_, redactor_, &*lane.network).start_all();
  }
  return lane;
}

void WorkerPool::start(const Case& one, const Trace* control, std::string doing, int for_suspect) {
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
               .control = control,
               .awaits_late_retries = one.awaits_late_retries};
  // The first control has shown whether a second task works.
  if (one.faults.empty() && tally_.trials > 0) spec.experiment.task.aftermath = false;
  spec.setup = history::setup_of(plan, spec.experiment, redactor_);
  spec.setup.seed = seed_;
  spec.setup.trials = 1;
  auto& lane = free_lane();
  spec.workspace = lane.workspace ? &*lane.workspace : nullptr;
  spec.network = lane.services ? &*lane.network : nullptr;
  spec.moves_port = isolation == Isolation::own_port;
  auto job = std::make_unique<Job>(plan, redactor_, spec);
  ++tally_.trials;
  running_.push_back(
      {.tried = {.made = one, .setup = std::move(spec.setup), .for_suspect = for_suspect},
       .doing = std::move(doing),
       .borrowed_controls = control != nullptr ? control->trials() : 0,
       .began = monotonic_now(),
       .lane = &lane,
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
  auto& own_services = running.lane->services;
  if (const auto why = (own_services ? *own_services : services_).failure()) throw RunError(*why);
  auto tried = finish(running);
  // The next trial there gets new ones, with none of the damage.
  if (tried.seen.lasting_damage || tried.control_failed) own_services.reset();
  return tried;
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
