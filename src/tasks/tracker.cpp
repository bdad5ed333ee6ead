#include "tasks/tracker.h"

#include <algorithm>

#include "base/text.h"
#include "infer/crash_report.h"
#include "infer/digests.h"
#include "tasks/canary.h"

// A task's life: when it starts, whose it is, and when squall stops watching.
namespace squall::tasks {

using plan::Shape;

Tracker::Tracker(const TrackerSetup& scope) : scope_(scope), signals_(scope.experiment.task) {
  if (rules().queue) foreign_.watch(rules().queue->name);
  unattributed_.seed = scope.seed;
  unattributed_.mutation = scope.mutation;
  unattributed_.progress.resize(scope.experiment.faults.size());
}

void Tracker::start(const std::string& id, const history::TaskStart& start,
                    std::optional<plan::Mutation> mutation) {
  auto& task = tasks_.emplace_back();
  task.id = id;
  task.group = start.group;
  task.live = start.live;
  task.fronted = start.fronted;
  task.mutation = mutation ? mutation : scope_.mutation;
  task.seed = start.live ? mix(scope_.seed, id) : mix(scope_.seed, tasks_.size());
  task.begun = start.live || rules().shape() != Shape::worker;
  task.undelivered = !task.begun;
  task.owes_duplicate = start.duplicated;
  task.progress.resize(scope_.experiment.faults.size());
  by_id_[id] = &task;
  if (!start.live) by_id_[trace_id_of(id)] = &task;
  open_.push_back(&task);
  scope_.log.add(id, start);
  task.started = task.last_activity = scope_.log.now();
  if (start.group == history::Group::aftermath) guessing_ = true;
  if (task.begun && task.group == history::Group::treatment && foreign_.in_hand())
    lift_for_foreign_work();
  if (start.corrupt_payload) {
    const auto& faults = scope_.experiment.faults;
    const auto fault =
        std::ranges::find(faults, plan::FaultKind::corrupt, &plan::Fault::kind) - faults.begin();
    record(task,
           history::FaultFired{.fault = static_cast<int>(fault),
                               .mode = history::mode_from(plan::FaultKind::corrupt, *start.variant)
                                           .value_or(plan::FaultKind::corrupt)});
  }
  if (on_outage_change) on_outage_change();
}

Task* Tracker::find(std::string_view id) {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

bool Tracker::is_open(const std::string& id) const {
  const auto found = by_id_.find(id);
  return found != by_id_.end() && !found->second->closed;
}

// An open task outranks a closed one, since an agent that keeps its conversation carries old ids
// along.
Task* Tracker::named_in(std::string_view text) {
  Task* named = nullptr;
  for (auto at = text.find(canary_prefix); at != std::string_view::npos;
       at = text.find(canary_prefix, at + 1))
    if (auto* task = find(text.substr(at, canary_id_size)); task != nullptr)
      if (named == nullptr || !task->closed) named = task;
  return named;
}

Task* Tracker::only_in_flight() {
  if (!guessing_ || !scope_.owns_agent) return nullptr;
  const auto only = [&](auto fits) -> std::pair<Task*, bool> {
    Task* found = nullptr;
    for (auto* task : open_) {
      if (!task->begun || !fits(*task)) continue;
      if (found != nullptr) return {nullptr, true};
      found = task;
    }
    return {found, found != nullptr};
  };
  if (const auto [task, any] = only([&](const Task& t) { return !has_ended(t); }); any) return task;
  // Among tasks that have ended, the agent was last at work on the one that ended last.
  Task* latest = nullptr;
  for (auto* task : open_)
    if (task->begun && (latest == nullptr || task->last_activity > latest->last_activity))
      latest = task;
  return latest;
}

Task* Tracker::unattributed_if_active() {
  const auto busy = std::ranges::find_if(open_, &Task::begun);
  if (!scope_.owns_agent || busy == open_.end()) return nullptr;
  unattributed_.group = (*busy)->group;
  return &unattributed_;
}

bool Tracker::has_ended(const Task& task) const {
  // A duplicate may be declined without a word.
  const bool spoken_for = task.claim || task.first_took;
  if (task.finished) return !task.accepted || spoken_for || agent_gone_;
  if (task.live ? task.fronted : rules().shape() != Shape::worker) return false;
  if (agent_gone_ || (task.stranded && receive_)) return true;
  return spoken_for && !task.message_state.queued && !task.message_state.unacked;
}

// Work in the background that has failed is likely to be tried again, after a pause.
Duration Tracker::retry_awaited_until(const Task& task) const {
  if (task.late_failures.empty() || agent_gone_) return {};
  return std::min<Duration>(task.last_activity + limits::late_retry_quiet,
                            task.started + rules().deadline);
}

std::optional<Duration> Tracker::settles_at(const Task& task) const {
  if (!has_ended(task) || task.open_calls > 0 || unattributed_.open_calls > 0 ||
      task.busy_elsewhere)
    return std::nullopt;
  // Silence over a duplicate means nothing until it has outlasted the work.
  const bool silent = task.first_took && !task.claim && (!task.finished || task.accepted);
  // After an early ack, a pause is more likely the task at work than its end.
  const bool may_be_at_work = task.acked_early && task.claim == history::Signal::Kind::success;
  const auto quiet =
      may_be_at_work ? std::max<Duration>(rules().settle, limits::early_ack_quiet) : rules().settle;
  // Calls that are nobody's may be this task's.
  const auto usual = std::max(task.last_activity, std::min(unattributed_.last_activity,
                                                           task.last_activity + rules().settle)) +
                     quiet + (silent ? 2 * *task.first_took : 0us);
  return std::max(usual, retry_awaited_until(task));
}

std::optional<Duration> Tracker::next_due() const {
  std::optional<Duration> next;
  for (const auto* task : open_) {
    const auto deadline = task->started + rules().deadline;
    const auto due = std::min(deadline, settles_at(*task).value_or(deadline));
    next = std::min(due, next.value_or(due));
  }
  return next;
}

std::vector<std::string> Tracker::close_due(std::size_t most) {
  std::vector<std::string> closed;
  const auto now = scope_.log.now();
  for (auto* task : std::vector(open_)) {
    if (close_if_starved(*task)) {
      closed.push_back(task->id);
      continue;
    }
    const auto settles = settles_at(*task);
    const bool settled = settles && std::min(now, heard_through_) >= *settles;
    if (!settled && now < task->started + rules().deadline) continue;
    if (settled && duplicate(*task)) continue;
    excuse_late_duplicate(*task);
    // It may still be at work, and its calls would be taken for another task's.
    if (!settled && task->begun && !has_ended(*task) && rules().shape() != Shape::process)
      guessing_ = false;
    close(task->id, {.settled = settled});
    closed.push_back(task->id);
    if (closed.size() == most) break;
  }
  return closed;
}

void Tracker::close(const std::string& id, const history::TaskClose& how) {
  auto* task = find(id);
  if (task == nullptr || task->closed) return;
  if (scope_.owns_agent && task->group == history::Group::control && how.settled)
    scope_.profile.longest_task =
        std::max(scope_.profile.longest_task, task->last_activity - task->started);
  output_.record_last_lines(*task);
  record(*task, how);
  task->closed = true;
  std::erase(open_, task);
}

// From here on the two requests' calls cannot be told apart, and only one of them is in the radius.
void Tracker::key_used_again(const std::string& id, bool only_reads) {
  auto* task = find(id);
  const bool asks_for_status = task->accepted && only_reads;
  if (task->closed || !task->live || asks_for_status) return;
  const bool is_retry = has_ended(*task) && !task->ended_well && task->open_calls == 0;
  if (!is_retry)
    record(*task, history::Gap{"another request reached the agent with the same key",
                               "Set `task.key` to something that is new for each request."});
  close(id, {.settled = is_retry, .cut_short = !is_retry});
}

void Tracker::close_all() {
  for (auto* task : std::vector(open_)) {
    const bool ended = has_ended(*task);
    close(task->id, {.settled = ended, .cut_short = !ended});
  }
}

bool Tracker::all_closed() const { return open_.empty(); }

void Tracker::lift() {
  if (lifted_) return;
  lifted_ = true;
  scope_.log.add("", history::Lifted{});
  if (on_outage_change) on_outage_change();
}

void Tracker::record(Task& task, history::Body body) {
  if (task.closed || replicating_) return;
  recorder_.record(task, std::move(body));
}

}  // namespace squall::tasks
