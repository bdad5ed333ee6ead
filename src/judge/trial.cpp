#include "judge/trial.h"

#include <algorithm>
#include <unordered_map>

#include "base/limits.h"

namespace squall::judge {

using namespace history;

class EventSorter::Builder {
 public:
  explicit Builder(const Setup& setup) : setup_(setup) {}

  void add(const Event& event) {
    event_ = &event;
    // A line that was removed may have held the one call that mattered.
    if (last_seq_ != 0 && event.seq != last_seq_ + 1) note_gap(missing_events);
    last_seq_ = event.seq;
    std::visit([this](const auto& body) { take(body); }, event.body);
  }

  Experiment& experiment() { return experiment_; }

 private:
  static inline const Gap missing_events{"events are missing from the history",
                                         "Judge the file as squall wrote it, or run again."};

  template <class What>
  Timed<What> seen(const What& what) const {
    return {event_->seq, event_->t, &what};
  }

  TaskHistory* owner() {
    if (trial_ == nullptr) return nullptr;
    if (event_->task.empty()) return &trial_->unattributed;
    const auto found = tasks_.find(event_->task);
    return found == tasks_.end() ? nullptr : found->second;
  }

  bool in_time(const TaskHistory& task) const {
    return !task.start || (!task.close && event_->t <= task.start.at + setup_.deadline);
  }

  TaskHistory* owner_in_time() {
    auto* task = owner();
    return task != nullptr && in_time(*task) ? task : nullptr;
  }

  CallRecord* call(std::uint64_t id) {
    const auto found = calls_.find(id);
    return found == calls_.end() ? nullptr : &found->second.first->calls[found->second.second];
  }

  void note_gap(const Gap& gap) {
    auto& kept = trial_ != nullptr ? trial_->unattributed.gap : experiment_.gap;
    if (!kept) kept = seen(gap);
  }

  void take(const ExperimentStart& start) { experiment_.damaged_by = start.damaged_by; }
  void take(const Heartbeat& /*call*/) {}
  void take(const ExperimentEnd& end) { experiment_.end = seen(end); }

  void take(const TrialStart& start) {
    trial_ = &experiment_.trials.emplace_back();
    trial_->start = seen(start);
    tasks_.clear();
    calls_.clear();
  }

  void take(const TrialEnd& /*end*/) {
    if (trial_ != nullptr) std::exchange(trial_, nullptr)->complete = true;
  }

  void take(const TaskStart& start) {
    if (trial_ == nullptr) return note_gap(missing_events);
    auto& task = trial_->tasks.emplace_back();
    task.id = event_->task;
    task.start = seen(start);
    tasks_[task.id] = &task;
  }

  void take(const Turn& turn) {
    auto* task = owner_in_time();
    if (task == nullptr || !task->start) return;
    if (task->earlier_turns.size() >= limits::turns) return note_gap(missing_events);
    task->earlier_turns.push_back(task->latest_turn());
    task->turn = seen(turn);
    task->answer = {};
    task->reading = {};
    task->background.clear();
    std::erase_if(task->signals, [](const auto& signal) { return signal->is_claim(); });
    std::erase_if(task->exits, [](const auto& exit) { return !exit->injected; });
  }

  void take(const CallStart& start) {
    auto* task = owner_in_time();
    if (auto* late = owner(); task == nullptr && late != nullptr && !late->close)
      late->late_calls.push_back({.start = seen(start)});
    if (task == nullptr) return;
    calls_[start.call] = {task, task->calls.size()};
    task->calls.push_back({.start = seen(start)});
  }

  void take(const FaultFired& fault) {
    auto* task = owner_in_time();
    if (task == nullptr) return;
    task->faults.push_back(seen(fault));
    if (auto* faulted = call(fault.call)) faulted->faults.push_back(&fault);
  }

  void take(const Answered& answer) {
    if (auto* answered = call(answer.call)) answered->answer = seen(answer);
  }

  void take(const CallEnd& end) {
    auto* task = owner();
    auto* ended = task != nullptr ? call(end.call) : nullptr;
    if (ended != nullptr && !ended->end && in_time(*task)) ended->end = seen(end);
    if (task == nullptr || task->close || in_time(*task)) return;
    if (ended != nullptr) ended->late_end = seen(end);
    for (auto& late : task->late_calls)
      if (late.start->call == end.call) late.late_end = seen(end);
  }

  void take(const Signal& signal) {
    auto* task = owner_in_time();
    if (task == nullptr) return;
    task->signals.push_back(seen(signal));
    if (signal.kind != Signal::Kind::success) trial_->warnings.push_back(seen(signal));
  }

  // A service or worker takes down every task that it has in hand.
  void take(const Exit& exit) {
    auto* task = owner_in_time();
    if (task == nullptr) return;
    task->exits.push_back(seen(exit));
    if (task != &trial_->unattributed) return;
    for (auto& other : trial_->tasks)
      if (in_time(other) && (setup_.shape != plan::Shape::worker || !other.steps.empty()))
        other.exits.push_back(seen(exit));
  }

  void take(const QueueStep& step) {
    auto* task = owner_in_time();
    if (task == nullptr) return;
    if (step.kind == QueueStep::Kind::extension)
      task->extended = true;
    else
      task->steps.push_back(seen(step));
  }
  void take(const Command& command) {
    if (auto* task = owner_in_time()) task->commands.push_back(seen(command));
  }
  void take(const FileChange& file) {
    if (auto* task = owner()) task->files.push_back(seen(file));
  }
  void take(const Carried& carried) {
    if (auto* task = owner_in_time()) task->carried.push_back(seen(carried));
  }
  void take(const Answer& answer) {
    if (auto* task = owner_in_time()) task->answer = seen(answer);
  }
  // A model's reading may come after the task has closed.
  void take(const Reading& reading) {
    auto* task = reading.source == Reading::Source::model ? owner() : owner_in_time();
    if (task == nullptr) return;
    if (const int turn = reading.turn.value_or(0);
        turn > 0 && turn <= std::ssize(task->earlier_turns))
      task = &task->earlier_turns[static_cast<std::size_t>(turn - 1)];
    if (task->answer) task->reading = seen(reading);
  }
  void take(const TaskClose& close) {
    if (auto* task = owner()) task->close = seen(close);
  }
  void take(const Background& background) {
    if (auto* task = owner()) task->background.push_back(seen(background));
  }
  void take(const Output& output) {
    if (auto* task = owner()) task->output = seen(output);
  }
  void take(const Transcript& transcript) {
    if (auto* task = owner()) task->transcript = seen(transcript);
  }
  void take(const Verify& verify) {
    if (auto* task = owner()) task->verify = seen(verify);
  }
  void take(const Lifted& lifted) {
    if (auto* task = owner(); task != nullptr && task->start)
      task->lifted = seen(lifted);
    else if (task != nullptr)
      trial_->lifted = event_->t;
  }
  void take(const Gap& gap) {
    auto* task = owner();
    // What goes wrong during an aftermath task says nothing of the tasks before it.
    if (task != nullptr && !task->start && !trial_->tasks.empty())
      if (auto& last = trial_->tasks.back(); last.start->group == Group::aftermath && !last.close)
        task = &last;
    if (task == nullptr || !task->start) return note_gap(gap);
    if (!task->gap) task->gap = seen(gap);
  }

  const Setup& setup_;
  Experiment experiment_;
  const Event* event_ = nullptr;
  std::uint64_t last_seq_ = 0;
  Trial* trial_ = nullptr;
  std::unordered_map<std::string_view, TaskHistory*> tasks_;
  std::unordered_map<std::uint64_t, std::pair<TaskHistory*, std::size_t>> calls_;
};

EventSorter::EventSorter(const Setup& setup) : builder_(std::make_unique<Builder>(setup)) {}
EventSorter::~EventSorter() = default;
void EventSorter::add(const Event& event) { builder_->add(event); }
const Experiment& EventSorter::experiment() const { return builder_->experiment(); }

bool CallRecord::met_kind(const Setup& setup, plan::FaultKind kind) const {
  return std::ranges::any_of(faults, [&](const auto* fault) {
    return fault->fault >= 0 && fault->fault < std::ssize(setup.faults) &&
           setup.faults[static_cast<std::size_t>(fault->fault)].kind == kind;
  });
}

bool CallRecord::is_to_tool_server(const Setup& setup) const {
  return std::ranges::any_of(setup.dependencies, [&](const auto& dependency) {
    return dependency.name == start->name.dependency && dependency.protocol->serves_tools;
  });
}

CallRecord::Result CallRecord::result() const {
  if (answer) return answer->result;
  const bool forwarded =
      end ? end->forwarded : !met(plan::Outage::Mode::hang, plan::CommandFault::Mode::hang);
  return forwarded ? Result::unknown : Result::refused;
}

std::string CallRecord::label() const {
  const auto& name = start->name;
  return name.verb + (name.path.empty() ? "" : " " + name.path) +
         (is(Role::local) && !name.operation.empty() ? " " + name.operation : "");
}

std::vector<Timed<QueueStep>> TaskHistory::deliveries() const {
  std::vector<Timed<QueueStep>> found;
  std::ranges::copy_if(steps, std::back_inserter(found),
                       [](const auto& step) { return step->kind == QueueStep::Kind::delivery; });
  return found;
}

bool CallRecord::may_note_status() const {
  return !start->effects.empty() && start->access == Access::overwrite;
}

bool TaskHistory::crashed() const {
  return std::ranges::any_of(exits, [](const auto& exit) { return exit->crash; });
}

TaskHistory TaskHistory::latest_turn() const {
  auto part = *this;
  part.earlier_turns.clear();
  const auto earlier = [&](const auto& event) { return event.seq < turn.seq; };
  std::erase_if(part.calls, [&](const CallRecord& call) { return earlier(call.start); });
  std::erase_if(part.signals, earlier);
  std::erase_if(part.faults, earlier);
  std::erase_if(part.exits, earlier);
  std::erase_if(part.carried, earlier);
  return part;
}

std::size_t TaskHistory::turn_at(std::uint64_t seq) const {
  const auto begun = std::ranges::count_if(
      earlier_turns, [&](const TaskHistory& earlier) { return earlier.turn.seq <= seq; });
  return static_cast<std::size_t>(begun) + (turn.seq <= seq ? 1 : 0);
}

Experiment sort_events(const Setup& setup, const Events& events) {
  EventSorter::Builder builder(setup);
  for (const auto& event : events) builder.add(event);
  return std::move(builder.experiment());
}

}  // namespace squall::judge
