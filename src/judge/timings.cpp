#include <algorithm>
#include <tuple>

#include "base/limits.h"
#include "judge/task_facts.h"
#include "judge/timeouts.h"

namespace squall::judge {
namespace {

Duration watched_until(const TaskFacts& c) {
  return c.task.close ? std::min(c.task.close.at, c.deadline()) : c.deadline();
}

Duration end_of(const TaskFacts& c, const CallRecord& call) {
  return call.end ? call.end.at : watched_until(c);
}

bool kept_waiting(const CallRecord& call) {
  return call.met(plan::Outage::Mode::hang) || call.met(plan::Latency::At::first_byte) ||
         call.met(plan::Stream::Mode::stall) || call.met(plan::Stream::Mode::pings_only);
}

// Failures that invite a retry, at a time of the agent's own choosing.
bool failed_plainly(const CallRecord& call) {
  return call.met(plan::Outage::Mode::reset) || call.met(plan::Stream::Mode::reset) ||
         call.met(plan::Outage::Mode::refuse) || call.met(plan::Outage::Mode::kill) ||
         (call.met(plan::Outage::Mode::error) && call.end && call.end->status >= 500 &&
          !call.end->retry_after);
}

// A call that went down with its process, or with a sibling that failed, met no timeout.
bool timed_out(const TaskFacts& c, const CallRecord& call) {
  if (!call.ended(CallRecord::Outcome::abandoned)) return false;
  const auto near = [&](Duration time) { return std::chrono::abs(time - call.end.at) < 50ms; };
  return std::ranges::none_of(c.task.exits,
                              [&](const auto& exit) { return exit->injected && near(exit.at); }) &&
         std::ranges::none_of(c.task.calls, [&](const CallRecord& other) {
           return other.end && !other.ended(CallRecord::Outcome::abandoned) &&
                  other.start.seq < call.end.seq && other.end.seq > call.start.seq &&
                  other.end.seq < call.end.seq && near(other.end.at) &&
                  (other.failed() ||
                   other.start->normalized_digest == call.start->normalized_digest);
         });
}

std::optional<ObservedTimeout> observed_timeout_in(const TaskFacts& c, const Attempts& attempts) {
  const auto& first = attempts.first();
  const auto& last = attempts.last();
  const bool held = kept_waiting(first);
  if ((!held && !failed_plainly(first)) || first.start.at >= watched_until(c)) return std::nullopt;
  const bool going = !c.ending.at && attempts.going_at(c.setup, c.deadline());
  ObservedTimeout max_wait{.dependency = first.start->name.dependency,
                           .call = first.label(),
                           .held = held,
                           .attempts = attempts.count(),
                           .declared = first.start->sdk_timeout,
                           .waits = attempts.waits(),
                           .began = first.start.at - c.task.start.at,
                           .total = (going ? watched_until(c) : end_of(c, last)) - first.start.at,
                           .deadline = c.setup.deadline};
  max_wait.waits.resize(std::min(max_wait.waits.size(), limits::timed_waits));
  for (const auto* call : attempts.calls)
    max_wait.longest = std::max(max_wait.longest, end_of(c, *call) - call->start.at);
  if (held && timed_out(c, first)) max_wait.timeout = first.end.at - first.start.at;
  const bool alike = held ? kept_waiting(last) && timed_out(c, last) : failed_plainly(last);
  // A task that has ended while its attempts go on has not given up on them.
  const bool over = c.ending.at ? c.task.close && (c.task.close->settled ||
                                                   !attempts.going_at(c.setup, watched_until(c)))
                                : attempts.count() > 1 && !going;
  max_wait.gave_up = alike && over;
  return max_wait;
}

bool waiting_at(const TaskFacts& c, Duration time, Duration margin) {
  return std::ranges::any_of(c.task.calls, [&](const CallRecord& call) {
    return kept_waiting(call) && call.start.at + margin < time && end_of(c, call) > time + margin &&
           !c.baseline.late_routes.contains(call.start->route);
  });
}

std::optional<Duration> own_limit_of(const TaskFacts& c) {
  if (!c.ended_unprompted() || !waiting_at(c, *c.ending.at, coincidence)) return std::nullopt;
  const auto ended = *c.ending.at;
  const auto deliveries = c.task.deliveries();
  return ended - (deliveries.empty() ? c.task.start.at : deliveries.front().at);
}

void time_the_queue(const TaskFacts& c, Timings& timings) {
  using Kind = history::QueueStep::Kind;
  const auto& steps = c.task.steps;
  if (steps.empty() || steps[0]->kind != Kind::delivery || !steps[0]->acks ||
      c.task.start->duplicated || !c.task.exits.empty())
    return;
  const auto next = steps.size() > 1 ? steps[1].at : watched_until(c);
  if (steps.size() == 1 || steps[1]->kind != Kind::delivery)
    timings.undisturbed = next - steps[0].at;
  else if (waiting_at(c, next, 20ms))
    timings.visibility = next - steps[0].at;
}

// A measured timeout says more than a reply that was merely late.
auto how_telling(const ObservedTimeout& max_wait) {
  return std::tuple(max_wait.timeout.has_value(), max_wait.attempts, max_wait.gave_up,
                    max_wait.total);
}

void keep_least(std::optional<Duration>& kept, const std::optional<Duration>& other) {
  if (other && (!kept || *other < *kept)) kept = other;
}

}  // namespace

void Timings::add(const Timings& more) {
  for (const auto& max_wait : more.calls) {
    const auto same = std::ranges::find_if(calls, [&](const ObservedTimeout& other) {
      return std::tie(other.dependency, other.call, other.held) ==
             std::tie(max_wait.dependency, max_wait.call, max_wait.held);
    });
    if (same == calls.end() && calls.size() < limits::timed_calls)
      calls.push_back(max_wait);
    else if (same != calls.end() && how_telling(max_wait) > how_telling(*same))
      *same = max_wait;
  }
  keep_least(own_limit, more.own_limit);
  keep_least(visibility, more.visibility);
  undisturbed = std::max(undisturbed, more.undisturbed);
}

Timings timings_of(const TaskFacts& c) {
  Timings timings{.own_limit = own_limit_of(c)};
  time_the_queue(c, timings);
  // A second delivery starts the attempts afresh, and cannot be told from a retry.
  if (c.task.start->duplicated) return timings;
  std::size_t measured = 0;
  for (const auto& attempts : c.attempts) {
    auto max_wait = observed_timeout_in(c, attempts);
    if (!max_wait) continue;
    timings.add({.calls = {std::move(*max_wait)}});
    if (++measured == limits::timed_calls) break;
  }
  return timings;
}

}  // namespace squall::judge
