#include "fleet/merger.h"

#include <algorithm>

namespace squall::fleet {

void Merger::add(history::Event event, bool own) {
  const auto time = event.t;
  waiting_.emplace(time, Waiting{std::move(event), own});
}

void Merger::mark_unobserved(Duration from, Duration until, std::string why) {
  unobserved_.push_back({from, until, std::move(why)});
}

bool Merger::belongs(const Waiting& next) {
  // Only the first Lifted event is kept: from then on the fault is not in place everywhere.
  if (std::holds_alternative<history::Lifted>(next.event.body))
    return !std::exchange(lifted_, true);
  return next.own || next.event.task.empty() || open_.contains(next.event.task);
}

void Merger::emit(history::Event event, history::Events& events) {
  event.seq = ++seq_;
  event.t = latest_ = std::max(latest_, event.t);
  events.push_back(std::move(event));
}

history::Events Merger::release(Duration time) {
  history::Events events;
  while (!waiting_.empty() && waiting_.begin()->first < time) {
    auto next = std::move(waiting_.extract(waiting_.begin()).mapped());
    if (!belongs(next)) continue;
    auto& event = next.event;
    if (std::holds_alternative<history::TaskStart>(event.body)) open_[event.task] = event.t;
    if (std::holds_alternative<history::TaskClose>(event.body)) {
      const auto began = open_[event.task];
      open_.erase(event.task);
      const auto unseen = std::ranges::find_if(unobserved_, [&](const Unobserved& period) {
        return period.from <= event.t && began <= period.until;
      });
      if (unseen != unobserved_.end())
        emit({.t = event.t,
              .task = event.task,
              .body = history::Gap{unseen->why, "Arm it again once every replica is steady."}},
             events);
    }
    emit(std::move(event), events);
  }
  return events;
}

}  // namespace squall::fleet
