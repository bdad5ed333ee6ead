#include <algorithm>
#include <tuple>

#include "base/limits.h"
#include "judge/case.h"
#include "judge/timeouts.h"

namespace squall::judge {
namespace {

Duration watched_until(const Case& c) {
  return c.task.close ? std::min(c.task.close.at, c.deadline()) : c.deadline();
}

Duration end_of(const Case& c, const Call& call) {
  return call.end ? call.end.at : watched_until(c);
}

bool kept_waiting(const Call& call) {
  return call.met("hang") || call.met("first-byte") || call.met("stall") || call.met("pings-only");
}

// Failures that invite a retry, at a time of the agent's own choosing.
bool failed_plainly(const Call& call) {
  return call.met("reset") || call.met("refuse") || call.met("kill") ||
         (call.met("error") && call.end && call.end->status >= 500 && !call.end->retry_after);
}

// A call that went down with its process, or with a sibling that failed, met no timeout.
bool timed_out(const Case& c, const Call& call) {
  if (!call.ended(Call::Outcome::abandoned)) return false;
  const auto near = [&](Duration time) { return std::chrono::abs(time - call.end.at) < 50ms; };
  return std::ranges::none_of(c.task.exits,
                              [&](const auto& exit) { return exit->injected && near(exit.at); }) &&
         std::ranges::none_of(c.task.calls, [&](const Call& other) {
           return other.end && !other.ended(Call::Outcome::abandoned) &&
                  other.start.seq < call.end.seq && other.end.seq > call.start.seq &&
                  other.end.seq < call.end.seq && near(other.end.at) &&
                  (other.failed() || other.start->likeness == call.start->likeness);
         });
}

std::optional<Patience> patience_in(const Case& c, const Attempts& attempts) {
  const auto& first = attempts.first();
  const auto& last = attempts.last();
  const bool held = kept_waiting(first);
  if ((!held && !failed_plainly(first)) || first.start.at >= watched_until(c)) return std::nullopt;
  const bool going = !c.ending.at && attempts.going_at(c.setup, c.deadline());
  Patience patience{.dependency = first.start->name.dependency,
                    .call = first.label(),
                    .held = held,
                    .attempts = attempts.count(),
                    .declared = first.start->sdk_timeout,
                    .waits = attempts.waits(),
                    .began = first.start.at - c.task.start.at,
                    .total = (going ? watched_until(c) : end_of(c, last)) - first.start.at,
                    .deadline = c.setup.deadline};
  patience.waits.resize(std::min(patience.waits.size(), limits::timed_waits));
  for (const auto* call : attempts.calls)
    patience.longest = std::max(patience.longest, end_of(c, *call) - call->start.at);
  if (held && timed_out(c, first)) patience.timeout = first.end.at - first.start.at;
  const bool alike = held ? kept_waiting(last) && timed_out(c, last) : failed_plainly(last);
  // A task that has ended while its attempts go on has not given up on them.
  const bool over = c.ending.at ? c.task.close && (c.task.close->settled ||
                                                   !attempts.going_at(c.setup, watched_until(c)))
                                : attempts.count() > 1 && !going;
  patience.gave_up = alike && over;
  return patience;
}

bool waiting_at(const Case& c, Duration time, Duration margin) {
  return std::ranges::any_of(c.task.calls, [&](const Call& call) {
    return kept_waiting(call) && call.start.at + margin < time && end_of(c, call) > time + margin &&
           !c.baseline.late_routes.contains(call.start->route);
  });
}

std::optional<Duration> own_limit_of(const Case& c) {
  if (!c.ended_unprompted() || !waiting_at(c, *c.ending.at, coincidence)) return std::nullopt;
  const auto ended = *c.ending.at;
  const auto deliveries = c.task.deliveries();
  return ended - (deliveries.empty() ? c.task.start.at : deliveries.front().at);
}

void time_the_queue(const Case& c, Timings& timings) {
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
auto how_telling(const Patience& patience) {
  return std::tuple(patience.timeout.has_value(), patience.attempts, patience.gave_up,
                    patience.total);
}

void keep_least(std::optional<Duration>& kept, const std::optional<Duration>& other) {
  if (other && (!kept || *other < *kept)) kept = other;
}

}  // namespace

void Timings::add(const Timings& more) {
  for (const auto& patience : more.calls) {
    const auto same = std::ranges::find_if(calls, [&](const Patience& other) {
      return std::tie(other.dependency, other.call, other.held) ==
             std::tie(patience.dependency, patience.call, patience.held);
    });
    if (same == calls.end() && calls.size() < limits::timed_calls)
      calls.push_back(patience);
    else if (same != calls.end() && how_telling(patience) > how_telling(*same))
      *same = patience;
  }
  keep_least(own_limit, more.own_limit);
  keep_least(visibility, more.visibility);
  undisturbed = std::max(undisturbed, more.undisturbed);
}

Timings timings_of(const Case& c) {
  Timings timings{.own_limit = own_limit_of(c)};
  time_the_queue(c, timings);
  // A second delivery starts the attempts afresh, and cannot be told from a retry.
  if (c.task.start->duplicated) return timings;
  std::size_t measured = 0;
  for (const auto& attempts : c.attempts) {
    auto patience = patience_in(c, attempts);
    if (!patience) continue;
    timings.add({.calls = {std::move(*patience)}});
    if (++measured == limits::timed_calls) break;
  }
  return timings;
}

}  // namespace squall::judge
