#include "tasks/endings.h"

#include <fmt/core.h>

#include "protocols/remote_task.h"

namespace squall::tasks {

using history::Signal;

Task* Endings::unanswered(const std::string& id) const {
  auto* task = tasks_.find_open(id);
  return recorder_.retired() || task == nullptr || task->answered() ? nullptr : task;
}

void Endings::finish(Task& task, bool accepted) const {
  task.state = accepted ? Task::State::accepted : Task::State::finished;
  task.last_activity = now();
}

void Endings::exited(const std::string& id, history::Exit exit) {
  if (recorder_.retired()) return;
  auto* task = tasks_.find(id);
  output_.describe_exit(task, exit);
  if (task == nullptr) return agent_exited(std::move(exit));
  if (exit.injected) {
    task->output.answer.clear();
    if (task->claim == Signal::Kind::failure) task->claim.reset();
    lifecycle_.resend(*task);
  } else {
    output_.read_final_output(*task);
    finish(*task);
    task->ended_well = exit.code == 0 && !exit.crash;
    if (exit.crash) task->last_turn = task->turn;
  }
  record(*task, std::move(exit));
}

// The service or worker that serves every task has exited.
void Endings::agent_exited(history::Exit exit) {
  tasks_.agent_gone = !exit.restarted;
  tasks_.last_receive.reset();
  for (auto* task : tasks_.open()) {
    if (!task->begun()) continue;
    task->last_activity = now();
    if (!exit.injected) task->last_turn = task->turn;
    if (task->answered()) continue;
    const bool stranded = rules().shape() == plan::Shape::worker && !task->message.queued() &&
                          !task->message.unacked();
    task->state = stranded        ? Task::State::stranded
                  : exit.injected ? Task::State::interrupted
                                  : Task::State::running;
  }
  record(tasks_.unattributed(), std::move(exit));
}

void Endings::replied(const std::string& id, int status, std::string_view body) {
  auto* task = unanswered(id);
  if (task == nullptr) return;
  // An A2A task that is still running has only been accepted.
  if (status == 200 && protocols::holds_running_task(body)) status = 202;
  if (task->state == Task::State::interrupted && status == 0) {
    task->state = Task::State::running;
    return lifecycle_.resend(*task);
  }
  // The task's answer stays that of its first delivery. Any reply but a server's error, a 409 say,
  // deals with a duplicate.
  if (task->first_took) {
    record(*task,
           Signal{status == 0 || status >= 500 ? Signal::Kind::failure : Signal::Kind::success,
                  Signal::Source::reply,
                  status == 0 ? "no reply to the duplicate"
                              : fmt::format("reply {} to the duplicate", status)});
    return finish(*task, work_.acknowledges(*task, status, body));
  }
  if (status == 0) task->last_turn = task->turn;
  task->ended_well = status / 100 == 2;
  output_.read_reply(*task, status, body);
  const bool goes_on = work_.acknowledges(*task, status, body);
  const bool followed = goes_on && (rules().success.declared() || work_.can_follow(*task));
  task->in_background = followed && setup_.owns_agent;
  finish(*task, followed);
  if (goes_on && !followed)
    record(*task, history::Gap{fmt::format("the service answered {}, and nothing says when its "
                                           "work ends",
                                           status),
                               "Add under `task`, with what the agent prints or calls when done:\n"
                               "  success: {output: 'done'}\n"
                               "or, for a callback, the like of\n"
                               "  success: {call: api POST /hooks, body: 'done'}"});
}

void Endings::caller_left(const std::string& id) {
  auto* task = unanswered(id);
  if (task == nullptr) return;
  record(*task, history::Gap{.reason = "the caller hung up before the agent replied",
                             .kind = history::Gap::Kind::caller_left});
  lifecycle_.close(id, {.cut_short = true});
}

// Unless the file declares a conversation that has turns left, only the first request is in the
// radius, and from here on the two requests' calls cannot be told apart.
bool Endings::key_used_again(const std::string& id, bool only_reads) {
  auto* task = tasks_.find_open(id);
  if (task == nullptr || !task->live) return false;
  // The caller asks for the task's status, or for the conversation so far.
  const bool converses = task->fronted && !rules().turns.empty();
  const bool turns_only_read = rules().http && rules().http->method == "GET";
  if (only_reads && (task->state == Task::State::accepted || (converses && !turns_only_read)))
    return false;
  const bool ended = tasks_.has_ended(*task);
  if (ended && lifecycle_.awaits_user(*task)) {
    lifecycle_.begin_turn(*task);
    return true;
  }
  const bool is_over = ended && (converses || !task->ended_well) && task->open_calls == 0;
  if (!is_over)
    record(*task, history::Gap{"another request reached the agent with the same key",
                               "Set `task.key` to something that is new for each request. If the "
                               "requests are the turns of a conversation, declare `task.turns`."});
  lifecycle_.close(id, {.settled = is_over, .cut_short = !is_over});
  return false;
}

void Endings::span_ended(const std::string& id, bool failed, Duration took) {
  auto* task = unanswered(id);
  // Where there is a reply to wait for, the task goes on until the reply.
  if (task == nullptr || task->fronted || (!task->live && rules().http)) return;
  finish(*task);
  recorder_.signal(*task,
                   {failed ? Signal::Kind::failure : Signal::Kind::success, Signal::Source::span,
                    failed ? "root span ended with an error" : "root span ended", "", 0, took});
}

void Endings::hear_of(const std::string& id, const history::Body& body) {
  auto* task = tasks_.find_open(id);
  if (recorder_.retired() || task == nullptr) return;
  task->last_activity = now();
  if (const auto* how = std::get_if<history::TaskClose>(&body)) return lifecycle_.close(id, *how);
  if (const auto* turn = std::get_if<history::Turn>(&body)) task->start_turn(turn->number);
  if (const auto* answer = std::get_if<history::Answer>(&body))
    finish(*task, answer->status == 202 && rules().success.declared());
  if (const auto* said = std::get_if<Signal>(&body)) {
    if (said->kind == Signal::Kind::success || said->kind == Signal::Kind::failure)
      task->claim = said->kind;
    if (said->source == Signal::Source::span && !task->answered()) finish(*task);
  }
  if (const auto* step = std::get_if<history::QueueStep>(&body)) deliveries_.apply(*task, *step);
  // Nothing that is still to come could be judged.
  if (std::holds_alternative<history::Gap>(body) && !task->answered()) finish(*task);
}

}  // namespace squall::tasks
