#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "history/signals.h"
#include "infer/answer.h"
#include "tasks/recorder.h"

namespace squall::tasks {

// An answer that waits for the model of `task.reader`. Its text is never recorded.
struct UnreadAnswer {
  std::string task;
  std::optional<int> turn;
  std::string text;
};

// Reads what the agent prints and replies, and records its signals, answers and last lines.
class OutputReader {
 public:
  // Gives the task that a line belongs to, or null, where one process serves every task.
  using OwnerOfLine = std::function<Task*(std::string_view line)>;
  OutputReader(const TrackerSetup& setup, const history::SignalFinder& signals, Recorder& recorder,
               OwnerOfLine owner_of)
      : setup_(setup), signals_(signals), recorder_(recorder), owner_of_(std::move(owner_of)) {
    infer::prepare_reader();
  }

  // `task` is null where one process serves every task.
  void read(Task* task, infer::OutputStream stream, std::string_view lines);
  // Status 0: the connection ended with no whole reply.
  void read_reply(Task& task, int status, std::string_view body);
  // The task's own process has exited, and its standard output is its answer.
  void read_final_output(Task& task);
  // Fills in whether the exit was a crash, and the report that the runtime printed.
  void describe_exit(const Task* task, history::Exit& exit) const;
  // For a task that is about to close: its transcript, and its last lines.
  void record_last_lines(Task& task);
  // Of the process that serves every task: its crash report's headline, or its last three lines.
  std::vector<std::string> last_lines() const;
  std::optional<UnreadAnswer> take_unread();

 private:
  void read_line(Task* task, infer::OutputStream stream, std::string_view text);
  void read_signals(Task& task, history::Signal::Source source, std::string_view text,
                    const std::vector<history::Signal::Kind>& matched);
  void read_answer(Task& task, std::optional<int> status, std::string_view raw);
  void leave_for_model(Task& task, const history::Reading& reading, std::string_view text);
  void look_for_unfinished(Task& task, std::string_view text);
  void record_transcript(Task& task);

  const TrackerSetup& setup_;
  const history::SignalFinder& signals_;
  Recorder& recorder_;
  OwnerOfLine owner_of_;
  infer::OutputTail tail_{limits::crash_report_lines};
  std::deque<UnreadAnswer> unread_;
  std::uint64_t line_ = 0;
  bool skipped_lines_ = false;    // of a flood, since the last transcript
  Task* unattributed_ = nullptr;  // it never closes, so its lines are recorded with each task's
};

}  // namespace squall::tasks
