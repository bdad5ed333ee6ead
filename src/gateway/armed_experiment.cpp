#include "gateway/armed_experiment.h"

#include <fmt/core.h>

#include "base/random.h"
#include "blast/refusals.h"
#include "judge/judge.h"
#include "report/reasons.h"
#include "tasks/canary.h"

namespace squall::gateway {

ArmedExperiment::ArmedExperiment(const GatewayContext& context,
                                 const std::shared_ptr<const plan::Plan>& plan,
                                 const plan::Experiment& experiment, history::Header header,
                                 const std::optional<std::vector<fleet::Replica>>& replicas)
    : context_(context),
      plan_(plan),
      experiment_(experiment),
      header_(std::move(header)),
      admission_(std::make_shared<tasks::Admission>(plan, experiment, context.redactor,
                                                    header_.seed, monotonic_now)) {
  auto& setup =
      header_.experiments.emplace_back(history::setup_of(*plan, experiment, context.redactor));
  setup.seed = header_.seed;
  setup.gateway = true;
  setup.load_per_second.reset();
  if (blast::sends_canaries(*experiment.blast_radius))
    canaries_.emplace(*plan, *admission_, context.loop, context.redactor,
                      addresses_for(experiment.task, context.listeners));
  if (replicas) {
    leader_.emplace(*admission_, header_.run,
                    fleet::ExperimentSpec{experiment.name, fleet::terms_of(experiment),
                                          header_.seed, header_.by, header_.started},
                    *replicas);
    if (canaries_) canaries_->may_go = [this](const auto& id) { return leader_->is_confirmed(id); };
  } else {
    monitor_.emplace(context.loop, context.workers, context.listeners, *admission_);
  }
  if (const auto& rule = experiment.blast_radius->abort_metric) metric_.emplace(*rule);
  admission_->awaits_all_clear = experiment.blast_radius->abort_command || metric_;
  context_.recorder.begin(plan, header_);
}

void ArmedExperiment::on_active() {
  if (monitor_) monitor_->on_active();
}

bool ArmedExperiment::is_starting() const {
  return !progress_.stop && (admission_->is_waiting() || (leader_ && !leader_->gathered()));
}

tasks::Admission::Progress ArmedExperiment::look() {
  return leader_ ? leader_->advance() : admission_->advance();
}

Duration ArmedExperiment::time_left() const {
  return progress_.stop
             ? 0us
             : std::max(armed_at_ + experiment_.blast_radius->duration - monotonic_now(), 0us);
}

void ArmedExperiment::stop(const blast::Stop& stop) {
  admission_->stop(stop);
  context_.workers.post_to_each([](relay::Proxy& proxy) { proxy.review(); });
}

bool ArmedExperiment::advance() {
  const auto now = monotonic_now();
  const bool was_stopped = progress_.stop.has_value();
  if (const auto stalled = leader_ ? std::nullopt : stalls_.check(*admission_))
    admission_->overrule(stalled->reason);
  if (metric_ && !is_aborted()) watch_metric(now);
  reader_.advance();
  progress_ = look();
  follow(progress_.events);
  context_.recorder.append(header_.run, std::exchange(progress_.events, {}));
  if (progress_.stop && !was_stopped) stop(*progress_.stop);
  for (auto task = followed_.begin(); task != followed_.end();)
    task = examine(task->first, task->second) ? followed_.erase(task) : std::next(task);
  if (!progress_.stop) apply_abort_rules(now);
  if (canaries_ && !is_starting()) canaries_->advance(now - armed_at_, progress_.stop);
  return progress_.stop && progress_.open == 0 && (!canaries_ || canaries_->idle()) &&
         metric_lets_it_end(now);
}

void ArmedExperiment::follow(const history::Events& events) {
  bool holds_calls = false;
  events_ += events.size();
  for (const auto& event : events) {
    faults_fired_ += std::holds_alternative<history::FaultFired>(event.body) ? 1 : 0;
    if (const auto* start = std::get_if<history::TaskStart>(&event.body))
      followed_[event.task].treated = start->group == history::Group::treatment;
    const auto task = followed_.find(event.task);
    if (task == followed_.end()) continue;
    if (task->second.treated && plan_->gateway.collector)
      treated_at_.try_emplace(event.task, event.t);
    task->second.events.push_back(event);
    task->second.quiet_at =
        monotonic_now() + std::max<Duration>(limits::late_retry_quiet, experiment_.task.settle);
    if (const auto* close = std::get_if<history::TaskClose>(&event.body)) {
      task->second.closed = true;
      holds_calls = holds_calls || (!close->settled && task->second.treated);
    }
  }
  if (holds_calls) context_.workers.post_to_each([](relay::Proxy& proxy) { proxy.review(); });
}

// Returns whether the task has been judged and can be forgotten.
bool ArmedExperiment::examine(const std::string& id, Followed& task) {
  if (task.verify) verify(id, task);
  // An open task is judged again only after its events grow by a quarter, so that the total cost
  // stays linear even in a retry storm.
  const auto worth_a_look =
      task.closed ? task.examined + 1 : std::max<std::size_t>(task.examined * 5 / 4, 6);
  // An abort must not wait as long as the judge does for a late retry.
  const bool has_gone_quiet = monotonic_now() >= task.quiet_at;
  if (has_gone_quiet) task.quiet_at = Duration::max();
  if ((task.events.size() < worth_a_look && !has_gone_quiet) ||
      (!task.closed && (!task.treated || task.counted_bad)))
    return false;
  task.examined = task.events.size();
  const auto& setup = header_.experiments.front();
  auto triage = judge::triage(setup, task.events, task.treated ? control_ : history::Events{});
  if (has_gone_quiet && !task.closed && !triage.bad)
    triage = judge::triage_so_far(setup, task.events, control_);
  if (triage.verify) {
    task.verify = std::make_unique<runner::RunningProcess>(
        context_.loop, runner::verify_spec(*plan_, *experiment_.task.verify, *triage.verify));
    task.verify_began = monotonic_now();
    return false;
  }
  // An unjudged task counts as bad, unless the experiment's own stop cut it short.
  const auto& bad = triage.bad || progress_.stop ? triage.bad : triage.unjudged;
  if (bad && !std::exchange(task.counted_bad, true))
    admission_->count_bad(fmt::format("{} {}", id, report::wording(setup, *bad).reason));
  if (triage.bad) context_.recorder.saw_bad_task(header_.run);
  if (!task.closed) return false;
  if (triage.live_control) watch_control_group(*triage.live_control);
  if (!task.treated && !triage.failed_control) control_ = std::move(task.events);
  admission_->release(id, triage.faulted_for);
  if (canaries_) canaries_->judged(id, task.treated ? triage.wants_recheck : triage.failed_control);
  return true;
}

void ArmedExperiment::watch_control_group(plan::Verdict verdict) {
  control_group_.add(verdict);
  if (const auto how = control_group_.surely_failing())
    stop({"aborted: the control group is failing: " +
              report::wording(header_.experiments.front(), *how).reason,
          true});
}

void ArmedExperiment::verify(const std::string& id, Followed& task) {
  if (!task.verify->status() && monotonic_now() < task.verify_began + limits::helper_command)
    return;
  const auto result =
      runner::verification(task.verify->status(), task.verify->outcome(context_.redactor));
  task.verify.reset();
  admission_->tracker().note(id, result);
}

void ArmedExperiment::apply_abort_rules(Duration now) {
  if (const auto spent = canaries_ ? canaries_->spent() : std::nullopt)
    spent->abort ? stop(*spent) : admission_->wind_up(spent->reason);
  if (events_ > limits::gateway_events)
    stop({"aborted: the history reached its limit of events", true});
  run_abort_command(now);
  if ((command_answered_ || !experiment_.blast_radius->abort_command) &&
      (!metric_ || metric_->clear_since(armed_at_)))
    admission_->awaits_all_clear = false;
  if (const auto worse = monitor_ ? monitor_->check() : std::nullopt) stop(*worse);
}

// A command that times out or cannot start aborts the experiment, just like one that fails.
void ArmedExperiment::run_abort_command(Duration now) {
  const auto& command = experiment_.blast_radius->abort_command;
  if (!command) return;
  if (abort_command_) {
    const auto& status = abort_command_->status();
    if (!status && now < abort_command_began_ + limits::abort_command) return;
    if (!status || !status->ok())
      stop({"aborted: abort.command " + abort_command_->outcome(context_.redactor), true});
    abort_command_.reset();
    command_answered_ = true;
  } else if (now >= abort_command_began_ + 1s) {
    abort_command_began_ = now;
    abort_command_ = std::make_unique<runner::RunningProcess>(
        context_.loop, runner::spec_for(*plan_, *command, {}));
  }
}

void ArmedExperiment::watch_metric(Duration now) {
  if (const auto objection = metric_->check(now))
    admission_->overrule("aborted: abort.prometheus " + context_.redactor.redact(*objection));
}

// The query is asked once more after the last task, so that a run cannot pass between two answers.
bool ArmedExperiment::metric_lets_it_end(Duration now) {
  if (!metric_ || is_aborted()) return true;
  if (!tasks_over_at_) {
    tasks_over_at_ = now;
    metric_->ask_now();
  }
  return metric_->clear_since(*tasks_over_at_);
}

TaskSpans ArmedExperiment::spans() const {
  const auto clock_began =
      std::chrono::floor<Duration>(std::chrono::system_clock::now()) - admission_->now();
  TaskSpans spans;
  for (const auto& [id, at] : treated_at_) {
    const bool is_canary = tasks::may_be_canary(id);
    // A task that showed no `traceparent` gets a trace to itself.
    const auto place = admission_->trace_of(id).value_or(
        tasks::Admission::TracePlace{is_canary ? tasks::trace_id_of(id) : random_hex(32)});
    const bool began_trace = place.trace == tasks::trace_id_of(id);
    spans[id] = {.trace = place.trace,
                 .id = began_trace ? tasks::span_id_of(id) : random_hex(16),
                 .parent = began_trace ? "" : place.parent,
                 .start = clock_began + at};
  }
  return spans;
}

void ArmedExperiment::finish() {
  if (metric_) metric_->cancel();
  progress_ = look();
  context_.recorder.append(header_.run, std::exchange(progress_.events, {}));
  context_.recorder.append(header_.run, leader_ ? leader_->finish() : admission_->finish());
  if (canaries_) canaries_->clean_up();
  finished_at_ = monotonic_now();
}

bool ArmedExperiment::cleared() const {
  if (metric_ && !metric_->idle()) return false;
  return !canaries_ || canaries_->cleared() || monotonic_now() > finished_at_ + limits::connect;
}

}  // namespace squall::gateway
