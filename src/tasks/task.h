#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/limits.h"
#include "faults/fault.h"
#include "history/event.h"
#include "infer/output_tail.h"
#include "infer/unfinished_answer.h"
#include "tasks/message_state.h"

namespace squall::tasks {

// What has been read of one task's output.
struct TaskOutput {
  infer::OutputTail tail{limits::crash_report_lines};
  std::string answer;  // the standard output of its own process
  std::size_t signals = 0;
  std::optional<history::Signal> unrecorded_signal;  // the latest claim of a flood
  std::size_t trouble_lines = 0;
  std::set<std::string> troubles;  // the digests of those lines
};

// What the tracker must remember of a task to attribute its calls, fault them, and know when to
// stop watching. What became of the task is the judge's to say.
struct Task {
  std::string id;
  history::Group group = history::Group::treatment;
  bool live = false;
  bool fronted = false;
  std::optional<plan::Mutation> mutation;
  std::uint64_t seed = 0;
  Duration started{};
  Duration last_activity{};

  bool begun = false;     // the agent has it: sent, or for a worker, delivered
  bool finished = false;  // its process exited, its reply came, or its root span ended
  bool accepted = false;  // the reply was a 202
  bool stranded = false;  // its worker died, and the broker has no copy
  bool closed = false;
  bool faults_allowed = true;
  bool lifted = false;          // for this task alone
  bool busy_elsewhere = false;  // at some replica
  std::optional<history::Signal::Kind> claim;

  bool undelivered = false;  // a message has been sent that the worker has yet to take
  bool ended_well = false;   // by its exit status or status class
  bool interrupted = false;  // a `restart` fault killed the service that had its request
  bool worked = false;       // it has called a model or a tool since it was last delivered
  bool acked_early = false;  // by Celery, before any of that
  bool owes_duplicate = false;
  std::optional<Duration> first_took;  // set once a duplicate follows a delivery that succeeded

  int open_calls = 0;
  std::set<std::string> late_failures;  // writes begun after its end, which have yet to succeed
  std::map<std::string, std::uint64_t>
      hung;                                // the latest attempt at each request that a hang holds
  std::vector<faults::Progress> progress;  // for each fault
  MessageState message_state;
  std::map<std::string, std::optional<protocols::ToolCall>> last_tool_call;  // by dependency
  std::vector<infer::UnfinishedAnswer> unfinished;
  std::optional<std::string> corrupt_payload;  // still to be put into its producer's message

  TaskOutput output;
};

}  // namespace squall::tasks
