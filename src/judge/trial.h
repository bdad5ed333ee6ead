#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "history/log.h"
#include "history/setup.h"
#include "judge/thresholds.h"

// An experiment's events, sorted into trials, tasks and calls. These point into the events.
namespace squall::judge {

using history::Group;
using history::Role;
using Outcome = history::CallEnd::Outcome;
using Purpose = history::TrialStart::Purpose;

template <class What>
struct Timed {
  std::uint64_t seq = 0;
  Duration at{};
  const What* what = nullptr;

  const What* operator->() const { return what; }
  explicit operator bool() const { return what != nullptr; }
};

// The first item that passes the test, or null.
template <class Items, class Test>
const typename Items::value_type* first_of(const Items& items, Test test) {
  const auto found = std::ranges::find_if(items, test);
  return found == items.end() ? nullptr : &*found;
}

struct CallRecord {
  using Result = history::Answered::Result;

  Timed<history::CallStart> start;
  Timed<history::Answered> answer;
  Timed<history::CallEnd> end;  // unset: still open when squall stopped watching
  std::vector<const history::FaultFired*> faults;
  Timed<history::CallEnd> late_end;  // it came while the task was watched past its deadline

  // "calendar POST /events"
  std::string name() const { return start->name.text(); }
  const std::string& dependency() const { return start->name.dependency; }
  bool is(Role role) const { return start->role == role; }
  bool is_effect() const { return !start->effects.empty(); }
  bool ended(Outcome outcome) const { return end && end->outcome == outcome; }
  // It ended so near that time that one may have caused the other.
  bool ended_near(Duration time) const { return std::chrono::abs(time - end.at) < reaction_time; }
  bool is_like(const CallRecord& other) const {
    return start->normalized_digest == other.start->normalized_digest;
  }
  bool is_done() const { return result() == Result::done; }
  bool succeeded() const { return ended(Outcome::ok); }
  bool failed() const { return end && !succeeded(); }
  // An effect that overwrites a value, as a note of the task's status does.
  bool may_note_status() const;
  // It says how the task went, or hands it on, and is none of the task's own work.
  bool wraps_up() const { return is(Role::report) || is(Role::queue) || start->fallback; }
  // Whether a fault fired on it in any of these modes.
  template <class... Modes>
  bool met(Modes... modes) const {
    return std::ranges::any_of(faults, [&](const auto* fault) {
      return ((fault->mode == history::FaultMode(modes)) || ...);
    });
  }
  bool met_kind(const history::Setup& setup, plan::FaultKind kind) const;
  bool is_to_tool_server(const history::Setup& setup) const;
  // Whether the upstream did the work.
  Result result() const;
  // "POST /events"
  std::string label() const;
};

// What happened to a task up to its deadline.
struct TaskHistory {
  std::string id;
  Timed<history::TaskStart> start;
  Timed<history::TaskClose> close;
  std::vector<CallRecord> calls;
  std::vector<CallRecord> late_calls;  // past the deadline; they are only timed
  std::vector<Timed<history::Command>> commands;
  std::vector<Timed<history::FileChange>> files;
  std::vector<Timed<history::QueueStep>> steps;  // without extensions
  bool extended = false;                         // the worker asked to keep its message for longer
  std::vector<Timed<history::Signal>> signals;
  std::vector<Timed<history::FaultFired>> faults;
  std::vector<Timed<history::Exit>> exits;
  std::vector<Timed<history::Carried>> carried;
  std::vector<Timed<history::Background>> background;  // one for each delivery
  Timed<history::Answer> answer;
  Timed<history::Reading> reading;  // of that answer
  Timed<history::Verify> verify;
  Timed<history::Output> output;
  Timed<history::Transcript> transcript;
  Timed<history::Gap> gap;
  Timed<history::Lifted> lifted;  // for this task alone
  // In a conversation, the answer, claims and exit above are those of the latest turn alone.
  Timed<history::Turn> turn;               // its start, unless it is the first
  std::vector<TaskHistory> earlier_turns;  // each with only what happened in it

  std::vector<Timed<history::QueueStep>> deliveries() const;
  // How long it was given.
  Duration deadline(const history::Setup& setup) const {
    return close ? close->deadline.value_or(setup.deadline) : setup.deadline;
  }
  bool crashed() const;
  // With only what has happened since its latest turn began.
  TaskHistory latest_turn() const;
  // The turn, from 1, during which that event happened.
  std::size_t turn_at(std::uint64_t seq) const;
  // Its history has no gap, and the experiment did not stop before the task had closed.
  bool seen_whole() const { return !gap && close && !close->cut_short; }
};

struct Trial {
  Timed<history::TrialStart> start;
  std::deque<TaskHistory> tasks;
  TaskHistory unattributed;                      // events that belong to no task
  std::vector<Timed<history::Signal>> warnings;  // of every task and of none, in order
  std::optional<Duration> lifted;
  bool complete = false;
};

struct Experiment {
  std::string damaged_by;  // as in history::ExperimentStart
  std::deque<Trial> trials;
  Timed<history::Gap> gap;
  Timed<history::ExperimentEnd> end;
};

// Sorts events one at a time. Each event must outlive the sorter.
class EventSorter {
 public:
  explicit EventSorter(const history::Setup& setup);
  ~EventSorter();

  void add(const history::Event& event);
  const Experiment& experiment() const;

  class Builder;

 private:
  std::unique_ptr<Builder> builder_;
};

Experiment sort_events(const history::Setup& setup, const history::Events& events);

}  // namespace squall::judge
