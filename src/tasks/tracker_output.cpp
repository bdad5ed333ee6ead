#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "history/details.h"
#include "tasks/crash_report.h"
#include "tasks/normalized_digest.h"
#include "tasks/tracker.h"

// What the agent says: its output, replies and exits, and the signals in them.
namespace squall::tasks {
namespace {

using history::Signal;
using plan::Shape;

// Past this many, an agent is flooding, and no further line is examined for trouble.
constexpr std::size_t most_trouble_lines = 20 * limits::kept_signals;

bool is_stack_frame(std::string_view line) {
  return trim(line) != line && (trim(line).starts_with("at ") || trim(line).starts_with("File \""));
}

std::string_view last_lines_of(std::string_view lines, std::size_t count) {
  auto from = lines.size();
  for (; count > 0 && from > 0 && from != std::string_view::npos; --count)
    from = lines.rfind('\n', from - 1);
  return from == std::string_view::npos ? lines : lines.substr(from);
}

}  // namespace

void Tracker::output(const std::string& id, OutputStream stream, std::string_view lines) {
  if (retired_) return;
  auto* task = find(id);
  if (task != nullptr && stream == OutputStream::out && task->answer.size() < limits::answer_bytes)
    task->answer += lines;
  // A flood must not slow the agent into a false verdict.
  if (lines.size() > 16 * limits::kib && !signals_.may_signal(lines)) {
    const auto* reader = task != nullptr ? task : only_in_flight();
    const bool sated = reader != nullptr && reader->trouble_lines >= most_trouble_lines;
    if (sated || !reads_like_trouble(lines))
      lines = last_lines_of(lines, limits::crash_report_lines);
  }
  for (auto text : split(lines, '\n')) {
    if (text.ends_with('\r')) text.remove_suffix(1);
    if (!text.empty()) read_line(task, stream, text);
  }
}

void Tracker::read_line(Task* task, OutputStream stream, std::string_view text) {
  ++line_;
  if (task == nullptr) {
    tail_.add(line_, stream, text);
    task = named_in(text);
  }
  if (task == nullptr) task = only_in_flight();
  if (task == nullptr) task = unattributed_if_active();
  if (task == nullptr || task->closed) return;
  task->tail.add(line_, stream, text);
  read_signals(*task, Signal::Source::output, text);
}

void Tracker::read_signals(Task& task, Signal::Source source, std::string_view text) {
  const auto found = [&](Signal::Kind kind, std::string normalized_digest = "") {
    // A user's reply is not squall's to keep.
    const auto kept = task.live ? std::string_view() : text.substr(0, 10 * limits::kept_line_bytes);
    signal(task, {kind, source, std::string(kept), std::move(normalized_digest), line_});
  };
  const auto claim = signals_.claim_in(text);
  if (signals_.warns(text)) {
    found(Signal::Kind::warning);
  } else if (task.trouble_lines < most_trouble_lines && !is_stack_frame(text) &&
             reads_like_trouble(text)) {
    ++task.trouble_lines;
    auto normalized_digest = normalized_line_digest(text);
    if (task.troubles.size() < limits::kept_signals &&
        task.troubles.insert(normalized_digest).second)
      found(Signal::Kind::trouble, std::move(normalized_digest));
  }
  if (claim == Signal::Kind::success && rules().shape() == Shape::worker)
    look_for_unfinished(task, text);
  if (claim) found(*claim);
}

void Tracker::signal(Task& task, Signal signal) {
  const bool claims = signal.kind == Signal::Kind::success || signal.kind == Signal::Kind::failure;
  if (claims) {
    task.claim = signal.kind;
    task.last_activity = scope_.log.now();
  }
  // Only the last claim counts, so of a flood the latest is enough.
  if (signal.kind != Signal::Kind::trouble && ++task.signals > limits::kept_signals) {
    signal.text = "(one of many)";
    if (claims) task.unrecorded_signal = std::move(signal);
    return;
  }
  signal.text = scope_.redactor.evidence(signal.text);
  record(task, std::move(signal));
}

void Tracker::record_answer(Task& task, std::optional<int> status, std::string_view text) {
  text = trim(text);
  look_for_unfinished(task, text);
  if (!task.first_took)
    record(task, history::Answer{status, text.empty() ? "" : normalized_digest(text),
                                 task.live ? "" : scope_.redactor.evidence(text)});
  task.finished = true;
  task.last_activity = scope_.log.now();
}

void Tracker::exited(const std::string& id, history::Exit exit) {
  if (retired_) return;
  auto* task = find(id);
  if (exit.injected && task != nullptr) {
    task->answer.clear();
    if (task->claim == Signal::Kind::failure) task->claim.reset();
    resends_.push_back(id);
    return record(*task, std::move(exit));
  }
  const auto report =
      exit.injected ? std::nullopt : crash_report(task != nullptr ? task->tail : tail_, exit.code);
  exit.crash = !exit.injected && (task == nullptr || exit.signal != 0 || report);
  if (report) {
    exit.report_from = report->from;
    exit.report = scope_.redactor.evidence(report->headline);
  }
  if (task != nullptr) {
    // A pattern may span the lines of an answer.
    if (const auto claim = task->claim ? std::nullopt : signals_.claim_in(task->answer))
      signal(*task, {*claim, Signal::Source::output, task->answer});
    record_answer(*task, std::nullopt, std::exchange(task->answer, {}));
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
  if (status != 0) read_signals(*task, Signal::Source::reply, body);
  record_answer(*task, status, status == 0 ? "" : body);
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
  record(*task, history::Gap{std::string(history::caller_left)});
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

std::vector<std::string> Tracker::last_lines() const {
  std::vector<std::string> shown;
  const auto& lines = tail_.lines();
  const auto report = crash_report(tail_, 1);
  if (report) return {scope_.redactor.evidence(report->headline)};
  for (auto i = lines.size() - std::min<std::size_t>(lines.size(), 3); i < lines.size(); ++i)
    shown.push_back(scope_.redactor.evidence(lines[i].text));
  return shown;
}

}  // namespace squall::tasks
