#include <algorithm>

#include "base/text.h"
#include "protocols/envelope.h"
#include "tasks/tracker.h"

// A task's message with the carriers that name each delivery: AMQP, Celery and BullMQ. A retry is a
// new copy, which may be delivered before the old one is acknowledged, so only what becomes of the
// last copy is a step of the task's.
namespace squall::tasks {

Task* Tracker::job_owner(const protocols::Message& message) {
  for (const auto* name : {&message.job, &message.id})
    if (const auto found = by_job_.find(*name); found != by_job_.end()) return found->second;
  for (const auto* text : {&message.job, &message.content, &message.bytes})
    if (auto* named = named_in(*text)) return named;
  // On a shared queue a stranger's message may have the same bytes.
  if (!scope_.owns_agent && !rules().queue->isolated) return nullptr;
  for (const bool waiting : {true, false})
    for (auto* task : open_)
      if (task->message_state.queued == waiting && task->message_state.has_bytes(message.bytes))
        return task;
  return nullptr;
}

void Tracker::add_job(Task& task, const protocols::Message& message,
                      const protocols::QueueCommand& command) {
  task.message_state.put({.message = message, .database = command.database});
  if (!message.job.empty()) by_job_[message.job] = &task;
  if (message.carrier->acks_early) task.message_state.unfinished.insert(message.job);
}

bool Tracker::corrupts_on_entry(const std::string& id, const std::string& payload) {
  if (scope_.profile.jobs.wraps_payload) find(id)->corrupt_payload = payload;
  return scope_.profile.jobs.wraps_payload;
}

std::optional<std::string> Tracker::corrupt_entry(std::uint64_t call) {
  const auto found = calls_.find(call);
  return found == calls_.end() ? std::nullopt : std::exchange(found->second.corrupt_entry, {});
}

// Returns whether this is the user's producer at work.
bool Tracker::job_produced(OpenCall& call) {
  const auto& command = *call.request.queue;
  auto message = command.messages.front();
  auto* task = job_owner(message);
  const bool to_queue = is_task_queue(call.name, command);
  if (task == nullptr && to_queue && scope_.owns_agent)
    for (auto* open : open_)
      if (task == nullptr && open->message_state.expected()) task = open;
  if (!rules().queue->enqueue || task == nullptr || !task->message_state.expected()) return false;
  // An exchange may route it by a key that is not the queue's name.
  if (!to_queue && (task->begun || !command.carrier->routes)) return false;

  const auto clean = replace_all(rules().payload, plan::task_placeholder, task->id);
  auto changed = protocols::replace_payload(message, clean, task->corrupt_payload.value_or(clean));
  if (task->group == history::Group::control)
    scope_.profile.jobs.wraps_payload = changed || message.carrier->has_envelope;
  if (changed && std::exchange(task->corrupt_payload, {})) {
    message.bytes = *changed;
    call.corrupt_entry = std::move(changed);
  }
  message.queue = rules().queue->name;
  task->message_state.drop_expected();
  add_job(*task, message, command);
  call.produces = task;
  return true;
}

// Returns whether the command is no task's work.
bool Tracker::job_command_begins(OpenCall& call) {
  using Kind = protocols::QueueCommand::Kind;
  const auto& command = *call.request.queue;
  const bool on_broker = rules().queue && rules().queue->dependency == call.name.dependency;
  switch (command.kind) {
    case Kind::measure: return on_celery_ && is_task_queue(call.name, command);
    case Kind::receive:
      if (is_task_queue(call.name, command)) asks_for_work(command);
      return true;
    case Kind::push:
      if (!on_broker) return false;
      if (job_produced(call)) return true;
      call.task = job_owner(command.messages.front());
      // A message that is put back after squall has stopped watching must still be cleared away.
      if (call.task != nullptr && call.task->closed && is_task_queue(call.name, command))
        add_job(*call.task, command.messages.front(), command);
      return false;
    default: break;
  }
  const bool bookkeeping =
      command.by_broker || (command.carrier->acks_early && command.kind != Kind::ack);
  for (const auto& message : command.messages)
    if (call.task == nullptr && !bookkeeping) call.task = holder_of(call, message);
  return call.task == nullptr;
}

Task* Tracker::holder_of(const OpenCall& call, const protocols::Message& message) {
  const auto& queue = rules().queue;
  // BullMQ numbers the jobs of each queue from 1.
  if (!queue || queue->dependency != call.name.dependency ||
      (!message.queue.empty() && message.queue != queue->name))
    return nullptr;
  const auto found = by_job_.find(message.id);
  return found == by_job_.end() ? nullptr : found->second;
}

// Noted on the way in, as the redelivery may overtake the reply.
void Tracker::job_requeueing(OpenCall& call) {
  using Kind = protocols::QueueCommand::Kind;
  const auto& command = *call.request.queue;
  if (command.kind == Kind::requeue) return settle_jobs(call);
  if (command.kind != Kind::push || !is_task_queue(call.name, command) ||
      call.task == &unattributed_)
    return;
  auto message = command.messages.front();
  message.queue = rules().queue->name;
  add_job(*call.task, message, command);
  job_step(*call.task, {history::QueueStep::Kind::requeue});
}

void Tracker::job_command_answered(OpenCall& call, const protocols::Reply& reply) {
  using Kind = protocols::QueueCommand::Kind;
  const auto& command = *call.request.queue;
  if (!rules().queue) return;
  if (command.kind == Kind::push) {
    for (const auto& message : reply.messages) job_pushed(call, message);
  } else if (command.kind == Kind::hold) {
    if (auto* task = holder_of(call, command.messages.front()))
      task->message_state.held_in(command.messages.front());
  } else if (command.carrier->acks_early &&
             (command.kind == Kind::succeeded || command.kind == Kind::failed)) {
    result_stored(command.messages.front().job, command.kind == Kind::succeeded);
  } else if (command.kind != Kind::receive && (command.kind != Kind::requeue || !call.recorded)) {
    settle_jobs(call);
  }
  if (is_task_queue(call.name, command))
    for (const auto& message : command.kind == Kind::receive ? reply.messages : reply.next)
      received(command, message);
}

void Tracker::job_pushed(OpenCall& call, protocols::Message message) {
  const auto& command = *call.request.queue;
  const auto& queue = *rules().queue;
  auto* task = call.produces != nullptr ? call.produces : call.task;
  if (task == nullptr || task == &unattributed_ || call.name.dependency != queue.dependency) return;
  if (message.carrier->keeps_jobs && message.queue == queue.name) {
    by_job_[message.id] = task;
    // BullMQ itself declines a job whose id it already has.
    if (!task->message_state.name_waiting(message.id)) task->undelivered = !task->begun;
    task->message_state.recount();
  }
  if (queue.dead_letter.empty() || std::ranges::count(command.queues, queue.dead_letter) == 0)
    return;
  message.queue = queue.dead_letter;
  if (job_owner(message) == task || !foreign_active_at_)
    task->message_state.put(
        {.message = message, .state = QueuedCopy::State::kept, .database = command.database});
  job_step(*task, {history::QueueStep::Kind::dead_letter});
}

void Tracker::job_delivered(Task& task, const protocols::QueueCommand& command,
                            const protocols::Message& message) {
  const bool acks = command.acks || message.carrier->emulates_acks;
  on_celery_ = message.carrier->emulates_acks;
  if (std::exchange(task.corrupt_payload, {}))
    record(task, history::Gap{"the payload could not be found in the producer's message, so it "
                              "was not corrupted",
                              "Have `enqueue` pass the payload on whole, as one JSON argument, to "
                              "the broker at the URL that squall gives it."});
  if (!message.job.empty() && by_job_.try_emplace(message.job, &task).second &&
      message.carrier->acks_early)
    task.message_state.unfinished.insert(message.job);
  if (acks) by_job_[message.id] = &task;
  task.worked = false;
  task.message_state.deliver({.message = message, .database = command.database}, acks);
  delivered(task, acks);
  task.message_state.recount();
}

void Tracker::settle_jobs(OpenCall& call) {
  using Kind = protocols::QueueCommand::Kind;
  using Step = history::QueueStep::Kind;
  const auto asked = call.request.queue->kind;
  for (const auto& message : call.request.queue->messages) {
    const auto kind = asked == Kind::requeue && message.last_chance ? Kind::reject : asked;
    auto* task = holder_of(call, message);
    if (task == nullptr) continue;
    const auto& dead_letter = rules().queue->dead_letter;
    const bool held =
        kind == Kind::requeue
            ? task->message_state.put_back(message.id)
            : task->message_state.settle(message.id, kind == Kind::reject ? dead_letter : "");
    if (call.request.queue->carrier->pushes) by_job_.erase(message.id);
    if (!held) continue;
    task->message_state.recount();
    task->last_activity = scope_.log.now();
    if (kind == Kind::requeue) {
      job_step(*task, {Step::requeue});
    } else if (task->message_state.queued || task->message_state.unacked) {
      continue;
    } else if (kind == Kind::failed) {
      signal(*task, {history::Signal::Kind::failure, history::Signal::Source::call,
                     "BullMQ marked the job as failed"});
    } else if (kind == Kind::reject) {
      job_step(*task,
               {message.dead_letters || !dead_letter.empty() ? Step::dead_letter : Step::reject});
    } else if (!message.carrier->acks_early || !scope_.profile.jobs.stores_results) {
      task->acked_early =
          message.carrier->acks_early && !task->worked && !rules().success.declared();
      job_step(*task, {Step::ack});
    }
  }
}

// Celery acknowledges a task before it runs it, by default, and a failure as it does a success.
// Where results are stored, the result takes the ack's place.
void Tracker::result_stored(const std::string& job, bool succeeded) {
  const auto found = by_job_.find(job);
  if (found == by_job_.end()) return;
  auto& task = *found->second;
  task.message_state.unfinished.erase(job);
  task.acked_early = false;
  if (!succeeded)
    return signal(task, {history::Signal::Kind::failure, history::Signal::Source::call,
                         "Celery stored a failure as its result"});
  if (!task.message_state.unfinished.empty()) return;
  if (task.group == history::Group::control && !task.live)
    scope_.profile.jobs.stores_results = true;
  job_step(task, {history::QueueStep::Kind::ack});
}

void Tracker::job_step(Task& task, history::QueueStep step) {
  task.message_state.recount();
  this->step(task, step);
  task.message_state.recount();
}

}  // namespace squall::tasks
