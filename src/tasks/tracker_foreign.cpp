#include <algorithm>

#include "base/text.h"
#include "tasks/tracker.h"

// In the lab: keeping faults away from the messages that other people put on the worker's queue.
namespace squall::tasks {
namespace {

using Command = protocols::QueueCommand;

const std::string own_queue_advice =
    "Give the experiment a queue, or a broker, that nobody else sends to.";

// A pop from a set, or a script, which may hand out jobs in ways that squall does not follow. It is
// marked as a stream, since what it takes cannot be put back.
std::optional<Command> as_receive(const protocols::Request& request) {
  if (!request.work_source) return std::nullopt;
  const auto& source = request.work_source->name;
  return Command{
      .queues = {source}, .stream = true, .connection = std::hash<std::string>{}(source)};
}

}  // namespace

// A process is given its one task by squall, and takes no work from anywhere else.
bool Tracker::may_take_foreign_work() const {
  return scope_.owns_agent && !retired_ && rules().shape() != plan::Shape::process;
}

// Any queue that the agent waits on with no task in hand is a source of work, for a service too.
void Tracker::follow_foreign_work(OpenCall& call) {
  if (!may_take_foreign_work()) return;
  const auto other = as_receive(call.request);
  if (!call.request.queue && !other) return;
  const auto& command = other ? *other : *call.request.queue;
  if (command.kind == Command::Kind::push && !foreign_.in_hand())
    for (const auto& message : command.messages) foreign_.sent_by_task(message);
  // What follows a task's end may be its last step, so there it takes two to show a habit.
  const bool idle =
      tasks_.empty() ||
      (std::ranges::all_of(tasks_, [&](const Task& task) { return has_ended(task); }) &&
       !command.queues.empty() && !asked_when_idle_.insert(command.queues.front()).second);
  const bool recovers_stranded = foreign_.watches(command.moves_to);
  if (command.kind == Command::Kind::receive && idle && !recovers_stranded && foreign_.finished())
    for (const auto& queue : command.queues)
      if (!command.internal) foreign_.watch(queue);
  foreign_.commanded(command);
  if (other && foreign_.watches(other->queues.front())) call.takes_work = other;
}

void Tracker::took_by_other_means(const OpenCall& call, const protocols::Reply& reply) {
  const auto& source = call.takes_work->queues.front();
  const bool is_script = call.request.work_source->is_script;
  if (reply.texts.empty() || (is_script && !foreign_.is_new_answer(source, reply.texts))) return;
  hands_over(call.name.dependency, *call.takes_work, {{.queue = source, .bytes = reply.texts}},
             false);
}

bool Tracker::may_be_foreign_work(const OpenCall& call) {
  const auto& request = call.request;
  if (foreign_.finished() || request.housekeeping || call.takes_work ||
      find(request.key) != nullptr)
    return false;
  return (!request.queue || request.queue->kind == Command::Kind::push) &&
         !is_heartbeat(call.name, request);
}

bool Tracker::hands_over(const std::string& dependency, const Command& receive,
                         const std::vector<protocols::Message>& messages, bool can_withhold) {
  if (!may_take_foreign_work()) return true;
  std::vector<const protocols::Message*> foreign;
  bool brings_treated = false;
  for (const auto& message : messages) {
    const auto* task = !message.carrier->names_deliveries ? sender_of(message) : job_owner(message);
    if (task != nullptr)
      brings_treated = brings_treated || task->group == history::Group::treatment;
    else if (foreign_.is_foreign(message))
      foreign.push_back(&message);
    else
      foreign_.settled(message);  // moved out of the list in which the worker kept it
  }
  // A fault may leave the worker unfit for anyone's work, even once it has been lifted.
  const bool met_treated = std::ranges::any_of(tasks_, [](const Task& task) {
    return task.group == history::Group::treatment && task.begun;
  });
  const bool clash =
      foreign.empty() ? brings_treated && foreign_.in_hand() : met_treated || brings_treated;
  if (clash) foreign_.stop_deliveries();
  if (can_withhold && (clash || (foreign_.deliveries_stopped() && !foreign.empty()))) {
    for (const auto& message : messages) foreign_.withhold({receive, message, dependency});
    return false;
  }
  for (const auto* message : foreign) foreign_.delivered({receive, *message, dependency});
  if (clash) lift_for_foreign_work();
  return true;
}

void Tracker::lift_for_foreign_work() {
  for (auto* task : open_)
    if (!lifted_ && !has_ended(*task))
      record(*task, history::Gap{"the worker took a message that squall did not send, so squall "
                                 "lifted the fault",
                                 own_queue_advice});
  lift();
}

// Returns whether the task has been closed.
bool Tracker::close_if_starved(Task& task) {
  if (!foreign_.deliveries_stopped() || has_ended(task) ||
      (!task.message_state.queued && scope_.log.now() < task.started + rules().deadline))
    return false;
  record(task, history::Gap{"messages that squall did not send came to the worker's queue, so "
                            "squall stopped its deliveries to keep them from the fault",
                            own_queue_advice});
  close(task.id, {.cut_short = true});
  return true;
}

}  // namespace squall::tasks
