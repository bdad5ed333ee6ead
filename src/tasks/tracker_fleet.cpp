#include "tasks/tracker.h"

// A task whose calls cross several replicas.
namespace squall::tasks {

void Tracker::fault_until(Duration time) {
  scope_.until = time;
  sees_a_part_ = true;
}

void Tracker::allow_faults(const std::string& id, bool allowed) {
  find(id)->faults_allowed = allowed;
}

std::vector<faults::Progress>& Tracker::progress_of(const std::string& id) {
  return find(id)->progress;
}

bool Tracker::is_busy(const std::string& id) {
  const auto& task = *find(id);
  return task.open_calls > 0 || scope_.log.now() < retry_awaited_until(task) ||
         (task.acked_early && scope_.log.now() < task.last_activity + limits::early_ack_quiet);
}

void Tracker::forget_message(const std::string& id) { find(id)->message_state = {}; }

void Tracker::hear_of(const std::string& id, const history::Body& body) {
  using history::Signal;
  auto* task = find(id);
  if (retired_ || task == nullptr || task->closed) return;
  task->last_activity = scope_.log.now();
  if (const auto* how = std::get_if<history::TaskClose>(&body)) return close(id, *how);
  if (const auto* answer = std::get_if<history::Answer>(&body)) {
    task->finished = true;
    task->accepted = answer->status == 202 && rules().success.declared();
  }
  if (const auto* said = std::get_if<Signal>(&body)) {
    if (said->kind == Signal::Kind::success || said->kind == Signal::Kind::failure)
      task->claim = said->kind;
    task->finished = task->finished || said->source == Signal::Source::span;
  }
  if (const auto* moved = std::get_if<history::QueueStep>(&body)) {
    replicating_ = task->begun = true;
    step(*task, *moved);
    replicating_ = false;
  }
  // Nothing that is still to come could be judged.
  if (std::holds_alternative<history::Gap>(body)) task->finished = true;
}

void Tracker::heard_from_all(Duration through, const std::set<std::string>& busy) {
  heard_through_ = through;
  for (auto* task : open_) {
    if (task->busy_elsewhere) task->last_activity = scope_.log.now();
    task->busy_elsewhere = busy.contains(task->id);
  }
}

}  // namespace squall::tasks
