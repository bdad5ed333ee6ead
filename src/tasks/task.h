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
#include "tasks/work.h"

namespace squall::tasks {

// What has been read of one task's output.
struct TaskOutput {
  infer::OutputTail tail{limits::crash_report_lines};
  std::string answer;           // the standard output of its own process
  bool awaits_reading = false;  // by the model of `task.reader`
  std::size_t signals = 0;
  std::optional<history::Signal> unrecorded_signal;  // the latest claim of a flood
  std::size_t trouble_lines = 0;
  std::set<std::string> troubles;    // the digests of those lines
  history::Transcript transcript;    // not yet redacted
  std::size_t transcript_bytes = 0;  // of its lines, including those over the limit
};

// What the faults have done to one task.
struct FaultState {
  std::uint64_t seed = 0;
  std::optional<plan::Mutation> mutation;
  std::vector<faults::Progress> progress;  // for each fault
  bool allowed = true;     // in a fleet, only once the leader has confirmed the task
  bool exhausted = false;  // its key has met the faults as often as one task plausibly would
  std::map<std::string, std::uint64_t> hung;  // the latest attempt at each request that hangs
  std::map<std::string, std::optional<protocols::ToolCall>> last_tool_call;  // by dependency
  std::vector<protocols::ToolCall> invented_calls;  // the latest that no model has made
  std::map<std::string, faults::Exchange> reads;    // the first reply to each, by exact digest
  int holds_left = 0;                               // of writes, while two deliveries overlap
};

// Where a task stands whose two deliveries are sent at once. The copy goes out with the first
// delivery, but the history takes them in turn, so what it says is `due` only once that has
// settled.
enum class Overlap { none, begins, due };

// What the tracker must remember of a task to attribute its calls, fault them, and know when to
// stop watching. The judge decides what became of the task.
struct Task {
  // A duplicate takes a task back to `running`, and so does a new delivery of a stranded one.
  enum class State {
    queued,       // its message has yet to reach the worker
    running,      // the agent has it
    interrupted,  // a `restart` fault killed the service that had its request
    stranded,     // its worker died, and the broker has no copy
    accepted,     // the reply only acknowledged it, and the work goes on
    finished      // its process exited, its reply came, or its root span ended
  };
  bool begun() const { return state != State::queued; }
  bool answered() const { return state == State::accepted || state == State::finished; }
  bool treated() const { return group == history::Group::treatment; }
  void start_turn(int number) {
    turn = number;
    state = State::running;
    claim.reset();
    ended_well = in_background = false;
    work = {};
  }
  bool is_unattributed() const { return id.empty(); }

  // How much of its present silence has been skipped.
  Duration skipped_silence() const {
    return last_skip > last_activity ? skipped - skipped_at_last_activity : Duration{};
  }

  std::string id;
  history::Group group = history::Group::treatment;
  bool live = false;
  bool fronted = false;

  State state = State::queued;
  bool closed = false;  // squall has stopped watching it, in whatever state
  Duration started{};
  Duration last_activity{};
  std::optional<history::Signal::Kind> claim;
  bool ended_well = false;     // by its exit status or status class
  bool partly_unseen = false;  // its history has a gap that says so
  bool owes_duplicate = false;
  bool overlapped = false;             // that duplicate was sent with the first delivery
  std::optional<Duration> first_took;  // set once a duplicate follows a delivery that succeeded

  int turn = 1;
  int last_turn = 1;  // lowered where the conversation cannot go on

  int work_calls = 0;
  int open_calls = 0;
  bool busy_elsewhere = false;  // it has calls open at another replica
  bool in_background = false;   // no reply or ack will say that its work is done
  // Set once it is watched past its deadline.
  struct Overtime {
    Duration skipped_before{};
    std::uint64_t requests_before = 0;
  };
  std::optional<Overtime> overtime;
  Duration skipped{};
  Duration skipped_at_last_activity{};
  Duration last_skip{};  // when it ended
  WorkSoFar work;

  FaultState fault_state;
  MessageState message;
  TaskOutput output;
  std::vector<infer::UnfinishedAnswer> unfinished;
};

}  // namespace squall::tasks
