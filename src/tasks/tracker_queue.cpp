#include <algorithm>

#include "base/text.h"
#include "tasks/tracker.h"

// A task's message on its way through the broker.
namespace squall::tasks {
namespace {

using Command = protocols::QueueCommand;
using Step = history::QueueStep::Kind;

}  // namespace

bool Tracker::is_task_queue(const plan::CallName& name, const Command& command) const {
  return rules().queue && rules().queue->dependency == name.dependency &&
         std::ranges::count(command.queues, rules().queue->name) > 0;
}

Task* Tracker::sender_of(const protocols::Message& message) {
  if (auto* named = named_in(message.bytes)) return named;
  // Corrupt payloads may be all alike; a queue delivers the one that has waited longest.
  for (const bool waiting : {true, false})
    for (auto* task : open_)
      if (task->message_state.queued == waiting && task->message_state.is(message)) return task;
  // On the gateway most messages are strangers', and the tasks that have closed are many.
  if (!scope_.owns_agent && !rules().queue->isolated) return nullptr;
  const auto earlier = std::find_if(tasks_.rbegin(), tasks_.rend(), [&](const Task& task) {
    return task.message_state.is(message) || task.message_state.was(message.bytes);
  });
  return earlier == tasks_.rend() ? nullptr : &*earlier;
}

void Tracker::enqueued(const std::string& id, const protocols::Message& message) {
  auto& task = *find(id);
  const bool stream = rules().queue->type == plan::Queue::Type::stream;
  if (rules().queue->enqueue)
    task.message_state.put(
        {.message = message, .stream = stream, .state = QueuedCopy::State::expected});
  else
    task.message_state.add(message, stream);
  task.message_state.queued = task.undelivered;
}

const Command* Tracker::receiving() const {
  const bool busy =
      foreign_active_at_ && tasks_.empty() &&
      scope_.log.now() < *foreign_active_at_ + std::max<Duration>(rules().settle, 200ms);
  return receive_ && !busy && !(tasks_.empty() && foreign_.in_hand()) ? &*receive_ : nullptr;
}

std::vector<QueuedCopy> Tracker::take_leftovers() {
  std::vector<QueuedCopy> leftovers;
  for (auto& task : tasks_) {
    if (task.live || !task.closed) continue;
    for (const auto& copy : task.message_state.copies())
      leftovers.emplace_back(copy).task = task.id;
    task.message_state.cleared_away();
  }
  return leftovers;
}

void Tracker::asks_for_work(const Command& command, bool ready) {
  if (ready) {
    if (!receive_)
      std::ranges::for_each(open_, [&](Task* task) {
        if (task->stranded) task->last_activity = scope_.log.now();
      });
    receive_ = command;
  }
  if (last_receive_ == recorder_.count() || open_.empty()) return;
  // These workers are given more while a task runs or waits for its next attempt, so that says
  // nothing of a task in hand, even once squall has stopped watching it.
  const auto in_hand = [&](const Task& task) {
    return task.message_state.unacked ||
           (scope_.profile.jobs.stores_results && !task.message_state.unfinished.empty());
  };
  if ((on_celery_ || command.carrier->names_deliveries) &&
      (scope_.owns_agent
           ? std::ranges::any_of(tasks_, in_hand)
           : std::ranges::any_of(open_, [&](const Task* task) { return in_hand(*task); })))
    return;
  record(unattributed_, history::QueueStep{Step::receive});
  last_receive_ = recorder_.count();
}

// Returns whether the command is no task's work. It may name the task whose message it concerns.
bool Tracker::queue_command_begins(OpenCall& call) {
  const auto& command = *call.request.queue;
  if (command.carrier->names_deliveries) return job_command_begins(call);
  if (!rules().queue || rules().queue->dependency != call.name.dependency) return false;
  if (command.kind == Command::Kind::receive) {
    if (!is_task_queue(call.name, command)) return false;
    // Claiming and rereading look at what is pending; they do not show that the worker is ready.
    asks_for_work(command, !command.reclaims);
    // Only a fault that names the command itself reaches a receive.
    if (std::ranges::any_of(scope_.experiment.faults, [&](const plan::Fault& fault) {
          return !fault.target.verb.empty() && fault.target.matches(call.name);
        }))
      call.task = unattributed_if_active();
    return true;
  }
  if (command.messages.empty()) return false;
  const auto& message = command.messages.front();
  if (command.kind == Command::Kind::push && is_task_queue(call.name, command) &&
      rules().queue->enqueue) {
    // The user's producer at work: now the message's real bytes are known.
    auto* task = named_in(message.bytes);
    if (task == nullptr && scope_.owns_agent && !open_.empty()) task = open_.back();
    if (task != nullptr && task->undelivered) {
      task->message_state.drop_expected();
      task->message_state.add(message, command.stream);
      return true;
    }
  }
  call.task = sender_of(message);
  // A message that is put back after squall has stopped watching must still be cleared away.
  if (call.task != nullptr && call.task->closed && command.kind == Command::Kind::push &&
      is_task_queue(call.name, command))
    call.task->message_state.add(message, command.stream);
  return false;
}

// Noted on the way in, as the redelivery may overtake the reply to the push.
void Tracker::requeueing(OpenCall& call) {
  const auto& command = *call.request.queue;
  if (command.carrier->names_deliveries) return job_requeueing(call);
  if (command.kind != Command::Kind::push || !is_task_queue(call.name, command) ||
      call.task == &unattributed_)
    return;
  for (const auto& message : command.messages)
    call.task->message_state.add(message, command.stream);
  step(*call.task, {Step::requeue});
}

void Tracker::queue_command_answered(OpenCall& call, const protocols::Reply& reply) {
  const auto& command = *call.request.queue;
  if (command.carrier->names_deliveries) return job_command_answered(call, reply);
  if (!rules().queue || rules().queue->dependency != call.name.dependency) return;
  for (const auto& message : reply.messages) {
    if (command.kind == Command::Kind::receive) {
      received(command, message);
      continue;
    }
    auto* task = sender_of(message);
    if (command.kind == Command::Kind::ack) {
      if (task == nullptr || !task->message_state.is(message)) continue;
      if (!command.stream) task->message_state.remove(message);
      if (task->message_state.unacked) step(*task, {Step::ack});
      continue;
    }
    const bool ours = task != nullptr;
    if (!ours && call.task != &unattributed_) task = call.task;
    if (task == nullptr) continue;
    if (message.queue == rules().queue->name && command.stream)
      task->message_state.add(message, true);
    if (message.queue != rules().queue->dead_letter) continue;
    if (ours || !foreign_active_at_) task->message_state.add(message, command.stream);
    step(*task, {Step::dead_letter});
  }
}

void Tracker::received(const Command& command, const protocols::Message& message) {
  const auto& queue = *rules().queue;
  const bool plain = !message.carrier->names_deliveries;
  auto* task = plain ? sender_of(message) : job_owner(message);
  if (message.queue != queue.name) {
    if (!plain) return;
    // Taken from the list in which the worker keeps what it is working on.
    if (task == nullptr || !task->message_state.is(message) || message.queue == queue.dead_letter)
      return;
    task->message_state.take(message, command);
    if (command.moves_to == queue.name)
      step(*task, {Step::requeue});
    else if (!queue.dead_letter.empty() && command.moves_to == queue.dead_letter)
      step(*task, {Step::dead_letter});
    if (command.moves_to.empty() || command.moves_to == queue.name ||
        command.moves_to == queue.dead_letter)
      step(*task, {Step::ack});
    return;
  }
  if (task == nullptr && on_foreign_message)
    if (const auto id = on_foreign_message(message)) task = find(*id);
  if (task == nullptr) {
    if (!scope_.owns_agent) return;
    foreign_active_at_ = scope_.log.now();
    if (tasks_.empty()) return;
    if (std::exchange(guessing_, false)) record(unattributed_, history::QueueStep{Step::foreign});
    return;
  }
  if (!plain) return job_delivered(*task, command, message);
  task->message_state.drop_expected();
  task->message_state.take(message, command);
  delivered(*task, !command.group.empty() || !command.moves_to.empty());
}

void Tracker::delivered(Task& task, bool acks) {
  const bool first = !std::exchange(task.begun, true);
  step(task, {Step::delivery, acks});
  if (first && !acks && !rules().success.declared() && !task.live) {
    record(task, history::Gap{"the worker takes messages without acknowledging them, and nothing "
                              "says when a task ends",
                              "Add under `task`, with what the worker prints or calls when done:\n"
                              "  success: {output: 'done'}"});
    task.finished = true;
  }
}

void Tracker::step(Task& task, history::QueueStep step) {
  using Claim = history::Signal::Kind;
  auto& message_state = task.message_state;
  switch (step.kind) {
    case Step::delivery:
      message_state.queued = task.stranded = task.undelivered = false;
      message_state.unacked = step.acks;
      if (task.claim == Claim::failure) task.claim.reset();
      break;
    case Step::requeue: message_state.queued = true; break;
    case Step::reject:
    case Step::dead_letter: task.claim = Claim::failure; break;
    default:
      message_state.unacked = false;
      if (!task.claim && !message_state.queued && !rules().success.declared())
        task.claim = Claim::success;
  }
  task.last_activity = scope_.log.now();
  record(task, step);
}

}  // namespace squall::tasks
