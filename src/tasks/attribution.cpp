#include "tasks/attribution.h"

#include <algorithm>

#include "infer/digests.h"
#include "infer/purpose.h"

namespace squall::tasks {
namespace {

// The same call again sooner than this is part of one burst, and no heartbeat.
constexpr Duration shortest_heartbeat = 20ms;

}  // namespace

Task* Attribution::owner_of(const plan::CallName& name, const protocols::Request& request) {
  if (auto* keyed = tasks_.find(request.key)) return keyed;
  if (!setup_.owns_agent) return nullptr;
  Task* named = nullptr;
  for (const auto* text : {&request.path, &request.query, &request.fields, &request.body})
    if (auto* task = tasks_.named_in(*text); task != nullptr && (named == nullptr || named->closed))
      named = task;
  if (named != nullptr) return named;
  if (is_heartbeat(name, request)) return nullptr;
  if (foreign_activity_ && tasks_.all().empty()) foreign_activity_ = now();
  return guess();
}

Task* Attribution::owner_of_line(std::string_view line) {
  auto* named = tasks_.named_in(line);
  return named != nullptr ? named : guess();
}

Task* Attribution::guess() {
  auto* task = guessing_ && setup_.owns_agent ? only_in_flight() : nullptr;
  return task != nullptr ? task : unattributed_if_active();
}

// Where every task has ended, the agent was last at work on the one that ended last.
Task* Attribution::only_in_flight() const {
  Task* running = nullptr;
  Task* latest = nullptr;
  for (auto* task : tasks_.open()) {
    if (!task->begun()) continue;
    if (!tasks_.has_ended(*task) && std::exchange(running, task) != nullptr) return nullptr;
    if (latest == nullptr || task->last_activity > latest->last_activity) latest = task;
  }
  return running != nullptr ? running : latest;
}

Task* Attribution::unattributed_if_active() {
  const auto active = std::ranges::find_if(tasks_.open(), &Task::begun);
  if (!setup_.owns_agent || active == tasks_.open().end()) return nullptr;
  tasks_.unattributed().group = (*active)->group;
  return &tasks_.unattributed();
}

// A call with no task's id is a heartbeat if it is named like one, or if the agent keeps making it
// with no task in hand and no fault in place.
bool Attribution::is_heartbeat(const plan::CallName& name, const protocols::Request& request) {
  if (rules().shape() == plan::Shape::process || request.grant) return false;
  const auto singles_out = [&](const plan::CallPattern& pattern) {
    return !pattern.path.empty() && pattern.matches(name);
  };
  if (std::ranges::any_of(all_faults(), singles_out, &plan::Fault::target) ||
      signals_.names(name) ||
      (rules().effects && std::ranges::any_of(*rules().effects, [&](const auto& effect) {
         return effect.call.matches(name);
       })))
    return false;
  const auto kind =
      infer::normalized_line_digest(name.text() + " " + request.body.substr(0, limits::kib));
  if (infer::is_health_check(name.path) || setup_.profile.heartbeats.contains(kind)) return true;

  const bool idle = std::ranges::all_of(tasks_.all(), [&](const Task& task) {
    return task.group == history::Group::control && tasks_.has_ended(task);
  });
  if (!idle || foreign_activity_ || idle_calls_.size() >= limits::kept_signals) return false;
  const auto first = idle_calls_.try_emplace(kind, now()).first->second;
  if (now() - first < shortest_heartbeat) return false;
  setup_.profile.heartbeats.insert(kind);
  return true;
}

}  // namespace squall::tasks
