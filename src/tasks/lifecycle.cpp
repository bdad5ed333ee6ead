#include "tasks/lifecycle.h"

#include <fmt/core.h>

#include <algorithm>

namespace squall::tasks {

int Lifecycle::index_of(plan::FaultKind kind) const {
  const auto fault = std::ranges::find(all_faults(), kind, &plan::Fault::kind);
  return static_cast<int>(fault - all_faults().begin());
}

void Lifecycle::start(const std::string& id, const history::TaskStart& start,
                      std::optional<plan::Mutation> mutation) {
  setup_.log.add(id, start);
  auto& task = tasks_.add(id, start);
  if (mutation) task.fault_state.mutation = mutation;
  if (start.group == history::Group::aftermath) attribution_.allow_guessing(true);
  foreign_.task_started(task);
  if (constexpr auto kind = plan::FaultKind::corrupt; start.corrupt_payload)
    record(task,
           history::FaultFired{.fault = index_of(kind),
                               .mode = history::mode_from(kind, *start.variant).value_or(kind)});
  update_outages();
}

Duration Lifecycle::watched_until(const Task& task) const {
  if (!task.overtime) return work_.deadline_of(task);
  const auto usual = rules().deadline * limits::watched_deadlines;
  return task.started +
         (task.skipped > 0us ? std::max<Duration>(usual, limits::skipped_overtime) : usual);
}

// An SDK's retries may be nearly used up. The task is `hung` all the same, but how much longer it
// needed tells the user whether the deadline is to blame.
bool Lifecycle::goes_into_overtime(Task& task) const {
  const auto deadline = task.started + rules().deadline;
  if (!setup_.owns_agent || !setup_.may_accuse || !task.treated() || setup_.experiment.load ||
      tasks_.has_ended(task) || task.in_background || now() < deadline)
    return false;
  if (!task.overtime) task.overtime = {task.skipped, tasks_.requests};
  const auto real_time = now() - deadline - (task.skipped - task.overtime->skipped_before);
  const bool is_cheap = task.skipped > 0us && real_time < limits::real_overtime &&
                        now() - task.last_skip < 3s &&
                        tasks_.requests - task.overtime->requests_before <= limits::overtime_calls;
  return now() < watched_until(task) &&
         (is_cheap || (task.skipped == 0us && work_.backs_off(task)));
}

void Lifecycle::skipped(Duration length) {
  for (auto* task : tasks_.open()) {
    if (task->last_skip <= task->last_activity) task->skipped_at_last_activity = task->skipped;
    task->skipped += length;
    task->last_skip = now();
  }
}

std::optional<Duration> Lifecycle::settles_at(const Task& task) const {
  const auto& unattributed = tasks_.unattributed();
  if (!(tasks_.has_ended(task) || work_.ends_in_silence(task)) || task.overtime ||
      task.open_calls > 0 || unattributed.open_calls > 0 || task.busy_elsewhere ||
      task.output.awaits_reading)
    return std::nullopt;
  auto quiet = rules().settle;
  // After an early ack, a pause is more likely the task at work than its end.
  if (task.message.acked_early && task.claim == history::Signal::Kind::success)
    quiet = std::max<Duration>(quiet, limits::early_ack_quiet);
  // Silence over a duplicate means nothing until it has lasted longer than the work would.
  if (task.first_took && !task.claim && task.state != Task::State::finished)
    quiet += 2 * *task.first_took;
  // Unattributed calls may be this task's.
  const auto last_activity = std::clamp(unattributed.last_activity, task.last_activity,
                                        task.last_activity + rules().settle);
  if (const auto& due = task.message.due_back)
    quiet = std::max<Duration>(quiet, *due + limits::redelivery - last_activity);
  return std::max({last_activity + quiet, work_.retry_awaited_until(task),
                   work_.work_awaited_until(task),
                   awaits_user(task) ? last_start_of_turn(task) : Duration{}});
}

std::optional<Duration> Lifecycle::next_due() const {
  std::optional<Duration> next;
  for (const auto* task : tasks_.open()) {
    const auto deadline = watched_until(*task);
    const auto due = std::min(deadline, settles_at(*task).value_or(deadline));
    next = std::min(due, next.value_or(due));
  }
  return next;
}

std::vector<std::string> Lifecycle::close_due(std::size_t most) {
  std::vector<std::string> closed;
  const auto time = now();
  for (auto* task : std::vector(tasks_.open())) {
    if (foreign_.excuse_if_starved(*task)) {
      close(closed.emplace_back(task->id), {.cut_short = true});
      continue;
    }
    const auto settles = settles_at(*task);
    const bool settled = settles && std::min(time, heard_through_) >= *settles;
    const auto deadline = work_.deadline_of(*task);
    if (!settled && time < deadline) continue;
    const bool ended_late = task->overtime && tasks_.has_ended(*task);
    if (!settled && goes_into_overtime(*task)) continue;
    work_.conclude(*task, settled);
    if (settled && (next_turn(*task) || duplicate(*task))) continue;
    excuse_late_duplicate(*task);
    if (auto gap = task->message.doubt_at(time, tasks_.last_receive.has_value()))
      record(*task, std::move(*gap));
    if (auto gap = task->message.doubt_of_lease(time, task->last_activity);
        gap && task->open_calls == 0)
      record(*task, std::move(*gap));
    // The agent may still be at work on it, and those calls would be taken for another task's.
    if (task->begun() && !tasks_.has_ended(*task) && rules().shape() != plan::Shape::process)
      attribution_.allow_guessing(false);
    history::TaskClose how{.settled = settled};
    if (ended_late) how.ended_late = task->last_activity - task->started;
    if (!settled && deadline < task->started + rules().deadline)
      how.deadline = deadline - task->started;
    // The wait for a task to settle is squall's own.
    const auto waited = task->overtime ? task->overtime->skipped_before
                        : settled      ? task->skipped - task->skipped_silence()
                                       : task->skipped;
    if (waited > 0us) how.skipped = waited;
    close(closed.emplace_back(task->id), how);
    if (closed.size() == most) break;
  }
  return closed;
}

void Lifecycle::close(const std::string& id, const history::TaskClose& how) {
  auto* task = tasks_.find_open(id);
  if (task == nullptr) return;
  if (setup_.owns_agent && task->group == history::Group::control && how.settled) {
    auto& profile = setup_.profile;
    profile.longest_task = std::max(profile.longest_task, task->last_activity - task->started);
    profile.longest_waiting = std::max(profile.longest_waiting, task->work.long_pauses);
    profile.fewest_calls =
        std::min(task->work_calls, profile.fewest_calls.value_or(task->work_calls));
  }
  output_.record_last_lines(*task);
  record(*task, how);
  tasks_.close(*task);
}

void Lifecycle::close_all() {
  for (auto* task : std::vector(tasks_.open())) {
    const bool ended = tasks_.has_ended(*task);
    close(task->id, {.settled = ended, .cut_short = !ended});
  }
}

int Lifecycle::turn_of(const std::string& id) const {
  const auto* task = tasks_.find(id);
  return task == nullptr ? 1 : task->turn;
}

void Lifecycle::begin_turn(Task& task) {
  task.start_turn(task.turn + 1);
  task.last_activity = now();
  record(task, history::Turn{task.turn});
  // A call that names no task may be of the conversation that is furthest on.
  auto& unattributed = tasks_.unattributed();
  unattributed.turn = std::max(unattributed.turn, task.turn);
  update_outages();
}

// A turn follows once the one before has settled. Returns whether there is one to be sent.
bool Lifecycle::next_turn(Task& task) {
  if (task.live || task.turn >= task.last_turn || tasks_.agent_gone) return false;
  begin_turn(task);
  resend(task);
  return true;
}

void Lifecycle::end_conversation(const std::string& id, const history::Gap& why) {
  auto* task = tasks_.find_open(id);
  if (task == nullptr || task->turn >= task->last_turn) return;
  task->last_turn = task->turn;
  if (task->group == history::Group::control) record(*task, why);
}

// A turn that began any later would have less than its share of the deadline.
Duration Lifecycle::last_start_of_turn(const Task& task) const {
  return task.started + rules().deadline - rules().deadline / std::ssize(rules().turns);
}

bool Lifecycle::awaits_user(const Task& task) const {
  return task.live && task.turn < task.last_turn && injector_.active() &&
         now() < last_start_of_turn(task);
}

// The copy follows once the first delivery has settled, so that every call and claim belongs to one
// of the two, and a run can be repeated. Returns whether a copy is to be sent.
bool Lifecycle::duplicate(Task& task) {
  if (!std::exchange(task.owes_duplicate, false) || !injector_.active() || tasks_.agent_gone)
    return false;
  const bool succeeded = task.claim ? task.claim == history::Signal::Kind::success
                                    : task.ended_well && !rules().success.declared();
  if (succeeded) task.first_took = task.last_activity - task.started;
  record(task, history::FaultFired{.fault = index_of(plan::FaultKind::duplicate),
                                   .mode = plan::FaultKind::duplicate});
  // A worker has had both copies, and there is only its second to wait for after a success.
  const bool has_both = task.overlapped && rules().shape() == plan::Shape::worker;
  if (has_both && !succeeded) return false;
  task.state = Task::State::running;
  task.claim.reset();
  task.work = {};
  task.message.undelivered = rules().shape() == plan::Shape::worker && !has_both;
  task.last_activity = now();
  resend(task);
  return true;
}

Overlap Lifecycle::overlap_of(const std::string& id) const {
  const auto* task = tasks_.find(id);
  if (task == nullptr || !task->overlapped || task->turn < task->last_turn) return Overlap::none;
  return task->owes_duplicate ? Overlap::begins : Overlap::due;
}

// Both deliveries share one deadline, and the first may have used most of it.
void Lifecycle::excuse_late_duplicate(Task& task) {
  if (!task.first_took || tasks_.has_ended(task) ||
      3 * *task.first_took + rules().settle < rules().deadline)
    return;
  record(task,
         history::Gap{fmt::format("the first delivery took {}, which left too little of the "
                                  "deadline for the duplicate",
                                  show(*task.first_took)),
                      "Raise `task.deadline` for this experiment; it covers both deliveries."});
}

std::vector<std::string> Lifecycle::take_resends() {
  std::erase_if(resends_, [&](const std::string& id) { return tasks_.find_open(id) == nullptr; });
  return std::exchange(resends_, {});
}

bool Lifecycle::is_busy(const std::string& id) const {
  const auto& task = *tasks_.find(id);
  return task.open_calls > 0 || task.output.awaits_reading ||
         now() < work_.retry_awaited_until(task) ||
         (task.message.acked_early && now() < task.last_activity + limits::early_ack_quiet);
}

void Lifecycle::heard_from_all(Duration through, const std::set<std::string>& busy) {
  heard_through_ = through;
  for (auto* task : tasks_.open()) {
    if (task->busy_elsewhere) task->last_activity = now();
    task->busy_elsewhere = busy.contains(task->id);
  }
}

}  // namespace squall::tasks
