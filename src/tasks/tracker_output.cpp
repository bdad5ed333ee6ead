#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "infer/crash_report.h"
#include "infer/digests.h"
#include "tasks/tracker.h"

// What the agent says: its output, replies and exits, and the signals in them.
namespace squall::tasks {
namespace {

using history::Signal;
using plan::Shape;

}  // namespace

void Tracker::output(const std::string& id, infer::OutputStream stream, std::string_view lines) {
  if (!retired_) output_.read(find(id), stream, lines);
}

void Tracker::exited(const std::string& id, history::Exit exit) {
  if (retired_) return;
  auto* task = find(id);
  if (exit.injected && task != nullptr) {
    task->output.answer.clear();
    if (task->claim == Signal::Kind::failure) task->claim.reset();
    resends_.push_back(id);
    return record(*task, std::move(exit));
  }
  output_.describe_exit(task, exit);
  if (task != nullptr) {
    output_.read_final_output(*task);
    task->finished = true;
    task->last_activity = scope_.log.now();
    task->ended_well = exit.code == 0 && !exit.crash;
    record(*task, std::move(exit));
    return;
  }
  agent_gone_ = !exit.restarted;
  receive_.reset();
  for (auto* open : open_) {
    if (!open->begun) continue;
    open->interrupted = exit.injected;
    open->stranded = rules().shape() == Shape::worker && !open->message_state.queued &&
                     !open->message_state.unacked;
    open->last_activity = scope_.log.now();
  }
  record(unattributed_, std::move(exit));
}

void Tracker::replied(const std::string& id, int status, std::string_view body) {
  auto* task = find(id);
  if (retired_ || task == nullptr || task->closed || task->finished) return;
  if (std::exchange(task->interrupted, false) && status == 0) return resends_.push_back(id);
  if (task->first_took) return replied_to_duplicate(*task, status);
  task->ended_well = status / 100 == 2;
  output_.read_reply(*task, status, body);
  task->finished = true;
  task->last_activity = scope_.log.now();
  task->accepted = status == 202 && rules().success.declared();
  if (status == 202 && !task->accepted)
    record(*task, history::Gap{"the service answered 202, and nothing says when its work ends",
                               "Add under `task`, with what the agent prints or calls when done:\n"
                               "  success: {output: 'done'}\n"
                               "or, for a callback, the like of\n"
                               "  success: {call: api POST /hooks, body: 'done'}"});
}

void Tracker::caller_left(const std::string& id) {
  auto* task = find(id);
  if (retired_ || task == nullptr || task->closed || task->finished) return;
  record(*task, history::Gap{.reason = "the caller hung up before the agent replied",
                             .kind = history::Gap::Kind::caller_left});
  close(id, {.cut_short = true});
}

void Tracker::span_ended(const std::string& id, bool failed, Duration took) {
  auto* task = find(id);
  if (retired_ || task == nullptr || task->closed || task->finished) return;
  // Where there is a reply to wait for, the task goes on until it.
  if (task->fronted || (!task->live && rules().http)) return;
  task->finished = true;
  signal(*task, {failed ? Signal::Kind::failure : Signal::Kind::success, Signal::Source::span,
                 failed ? "root span ended with an error" : "root span ended", "", 0, took});
}

}  // namespace squall::tasks
