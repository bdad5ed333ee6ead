#include <algorithm>
#include <tuple>

#include "base/limits.h"
#include "judge/task_facts.h"
#include "judge/timeouts.h"

namespace squall::judge {
namespace {

bool kept_waiting(const CallRecord& call) {
  return call.met(plan::Outage::Mode::hang, plan::CommandFault::Mode::hang,
                  plan::Latency::At::first_byte) ||
         call.met(plan::Stream::Mode::stall, plan::Stream::Mode::pings_only);
}

// Failures that invite a retry, at a time of the agent's own choosing.
bool failed_plainly(const CallRecord& call) {
  using Mode = plan::Outage::Mode;
  return call.met(Mode::reset, Mode::refuse, Mode::kill, plan::Stream::Mode::reset) ||
         (call.met(Mode::error) && call.end && call.end->status >= 500 && !call.end->retry_after);
}

// A call that was dropped because its process died or a parallel call ended did not time out.
bool timed_out(const TaskFacts& facts, const CallRecord& call) {
  if (!call.ended(Outcome::abandoned)) return false;
  return std::ranges::none_of(
             facts.task.exits,
             [&](const auto& exit) { return exit->injected && call.ended_near(exit.at); }) &&
         std::ranges::none_of(facts.task.calls, [&](const CallRecord& other) {
           return other.end && !other.ended(Outcome::abandoned) && other.start.seq < call.end.seq &&
                  other.end.seq > call.start.seq && other.end.seq < call.end.seq &&
                  call.ended_near(other.end.at) && (other.failed() || other.is_like(call));
         });
}

// What the task went on to do while it was watched past its deadline.
void add_overtime(const TaskHistory& task, const Attempts& attempts, ObservedTimeout& observed) {
  const auto& first = attempts.first();
  auto all = attempts.calls;
  for (const auto& call : task.late_calls)
    if (call.is_like(first)) all.push_back(&call);
  const auto end_of = [&](const CallRecord& call) {
    return call.end ? call.end.at : call.late_end ? call.late_end.at : task.close.at;
  };
  for (auto i = attempts.calls.size(); i < all.size(); ++i)
    observed.waits.push_back(all[i]->start.at - end_of(*all[i - 1]));
  for (const auto* call : all)
    observed.longest = std::max(observed.longest, end_of(*call) - call->start.at);
  if (observed.held && first.late_end && first.late_end->outcome == Outcome::abandoned)
    observed.timeout = first.late_end.at - first.start.at;
  observed.attempts = static_cast<int>(all.size());
  observed.total = std::max(observed.total, end_of(*all.back()) - first.start.at);
  const auto& last_end = all.back()->end ? all.back()->end : all.back()->late_end;
  observed.gave_up = task.close->ended_late && last_end && last_end->outcome != Outcome::ok;
}

std::optional<ObservedTimeout> observed_timeout_in(const TaskFacts& facts,
                                                   const Attempts& attempts) {
  const auto& first = attempts.first();
  const auto& last = attempts.last();
  const bool held = kept_waiting(first);
  if ((!held && !failed_plainly(first)) || first.start.at >= facts.watched_until())
    return std::nullopt;
  const bool going = !facts.ending.at && attempts.going_at(facts.setup, facts.deadline());
  ObservedTimeout observed{
      .dependency = first.dependency(),
      .call = first.label(),
      .held = held,
      .attempts = attempts.count(),
      .declared = first.start->sdk_timeout,
      .waits = attempts.waits(),
      .began = first.start.at - facts.task.start.at,
      .total = (going ? facts.watched_until() : facts.end_of(last)) - first.start.at,
      .deadline = facts.setup.deadline};
  for (const auto* call : attempts.calls)
    observed.longest = std::max(observed.longest, facts.end_of(*call) - call->start.at);
  if (held && timed_out(facts, first)) observed.timeout = first.end.at - first.start.at;
  const bool alike = held ? kept_waiting(last) && timed_out(facts, last) : failed_plainly(last);
  // A task that has ended while its attempts go on has not given up on them.
  const bool over =
      facts.ending.at ? facts.task.close && (facts.task.close->settled ||
                                             !attempts.going_at(facts.setup, facts.watched_until()))
                      : attempts.count() > 1 && !going;
  observed.gave_up = alike && over;
  if (!facts.ending.at && facts.task.close && facts.task.close.at > facts.deadline() + 1s)
    add_overtime(facts.task, attempts, observed);
  observed.waits.resize(std::min(observed.waits.size(), limits::timed_waits));
  return observed;
}

bool waiting_at(const TaskFacts& facts, Duration time, Duration margin) {
  return std::ranges::any_of(facts.task.calls, [&](const CallRecord& call) {
    return kept_waiting(call) && facts.is_open_around(call, time, margin);
  });
}

std::optional<Duration> own_limit_of(const TaskFacts& facts) {
  if (!facts.ended_unprompted() || !waiting_at(facts, *facts.ending.at, reaction_time))
    return std::nullopt;
  const auto deliveries = facts.task.deliveries();
  return *facts.ending.at - (deliveries.empty() ? facts.task.start.at : deliveries.front().at);
}

void time_the_queue(const TaskFacts& facts, Timings& timings) {
  using Kind = history::QueueStep::Kind;
  const auto& steps = facts.task.steps;
  if (steps.empty() || steps[0]->kind != Kind::delivery || !steps[0]->acks ||
      facts.task.start->duplicated || !facts.task.exits.empty())
    return;
  const auto next = steps.size() > 1 ? steps[1].at : facts.watched_until();
  // A worker that is still at work when a known time runs out does not extend it. Whether the
  // message then comes again depends only on whether another worker is free.
  const auto known = steps[0]->visibility;
  if (known && !facts.task.extended && steps[0].at + *known <= next + same_moment &&
      waiting_at(facts, std::min(steps[0].at + *known, next), same_moment))
    timings.visibility = known;
  else if (steps.size() == 1 || steps[1]->kind != Kind::delivery)
    timings.undisturbed = known && !facts.task.extended ? *known : next - steps[0].at;
  else if (waiting_at(facts, next, same_moment))
    timings.visibility = next - steps[0].at;
  else
    timings.undisturbed = known;
}

// A measured timeout says more than a reply that was merely late.
auto how_telling(const ObservedTimeout& observed) {
  return std::tuple(observed.timeout.has_value(), observed.attempts, observed.gave_up,
                    observed.total);
}

void keep_least(std::optional<Duration>& kept, const std::optional<Duration>& other) {
  if (other && (!kept || *other < *kept)) kept = other;
}

}  // namespace

void Timings::add(const Timings& more) {
  for (const auto& observed : more.calls) {
    const auto same = std::ranges::find_if(calls, [&](const ObservedTimeout& other) {
      return std::tie(other.dependency, other.call, other.held) ==
             std::tie(observed.dependency, observed.call, observed.held);
    });
    if (same == calls.end() && calls.size() < limits::timed_calls)
      calls.push_back(observed);
    else if (same != calls.end() && how_telling(observed) > how_telling(*same))
      *same = observed;
  }
  keep_least(own_limit, more.own_limit);
  keep_least(visibility, more.visibility);
  undisturbed = std::max(undisturbed, more.undisturbed);
}

Timings timings_of(const TaskFacts& facts) {
  Timings timings{.own_limit = own_limit_of(facts)};
  time_the_queue(facts, timings);
  // A second delivery starts the attempts afresh, and cannot be told from a retry.
  if (facts.task.start->duplicated) return timings;
  std::size_t measured = 0;
  for (const auto& attempts : facts.attempts) {
    auto observed = observed_timeout_in(facts, attempts);
    if (!observed) continue;
    timings.add({.calls = {std::move(*observed)}});
    if (++measured == limits::timed_calls) break;
  }
  return timings;
}

}  // namespace squall::judge
