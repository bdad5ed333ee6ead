#include "judge/ending.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/words.h"
#include "judge/background.h"

namespace squall::judge {
namespace {

using history::Setup;
using history::Signal;
using Step = history::QueueStep::Kind;
using Signals = std::vector<Timed<Signal>>;

constexpr auto whenever = std::numeric_limits<std::uint64_t>::max();

Signals claims_before(const TaskHistory& task, std::uint64_t seq) {
  // A process or service that squall killed is given the task again, which voids earlier failures.
  std::uint64_t fresh_start = 0;
  for (const auto& exit : task.exits)
    if (exit->injected && task.steps.empty() && (!task.answer || exit.seq < task.answer.seq))
      fresh_start = exit.seq;
  Signals claims;
  for (const auto& signal : task.signals) {
    const bool claims_something =
        signal->kind == Signal::Kind::success ||
        (signal->kind == Signal::Kind::failure && signal.seq > fresh_start);
    const bool reported =
        signal->source == Signal::Source::output && in_crash_report(task, signal->line, signal.seq);
    if (claims_something && signal.seq < seq && signal->source != Signal::Source::span && !reported)
      claims.push_back(signal);
  }
  return claims;
}

std::string wording_of(const Signal& signal) {
  if (signal.source == Signal::Source::call || signal.source == Signal::Source::span)
    return signal.text;
  // A live task's words are not kept.
  return signal.text.empty() ? fmt::format("a reply that matched `{}`", word(signal.kind))
                             : fmt::format("\"{}\"", signal.text);
}

Ending by_signal(const Timed<Signal>& signal) {
  return {.at = signal.at,
          .seq = signal.seq,
          .claim_seq = signal.seq,
          .claim = signal->kind == Signal::Kind::success ? Claim::success : Claim::failure,
          .by_default = signal->source == Signal::Source::span,
          .on_record = true,
          .how = wording_of(*signal.what)};
}

template <class What>
Ending at_event(const Timed<What>& event, Ending ending) {
  ending.at = event.at;
  ending.seq = event.seq;
  if (ending.claim_seq == 0) ending.claim_seq = event.seq;
  return ending;
}

Ending by_default(bool succeeded, std::string how, bool on_record) {
  return {.claim = succeeded ? Claim::success : Claim::failure,
          .by_default = true,
          .on_record = on_record,
          .how = std::move(how)};
}

Ending unmatched_answer(const Setup& setup, bool succeeded, const std::string& how,
                        bool on_record) {
  if (!succeeded && setup.declares_failure) return by_default(false, how, on_record);
  if (setup.declares_failure)
    return {.claim = Claim::unclear, .how = how + ", and an answer that matches no signal"};
  return {.claim = Claim::failure,
          .on_record = on_record,
          .lacks_success_signal = true,
          .how = how + ", and no `success` signal"};
}

// A line of a log may be about one step, so it never outranks an ending that says failure.
void drop_logged_successes(Signals& claims, const TaskHistory& task, bool ended_well) {
  const bool states_failure = task.reading && task.reading->admits() &&
                              task.reading->source == history::Reading::Source::structure;
  if (ended_well && !states_failure) return;
  std::erase_if(claims, [](const auto& signal) {
    return signal->kind == Signal::Kind::success && signal->source == Signal::Source::output;
  });
}

Ending of_process(const Setup& setup, const TaskHistory& task) {
  const auto own = std::ranges::find_if(task.exits, [](const auto& one) { return !one->injected; });
  if (own == task.exits.end()) return {};
  const auto& exit = *own;
  auto claims = claims_before(task, whenever);
  // The upstream's answer to a call may be seen after the exit of the process that made it.
  std::erase_if(claims, [&](const auto& signal) {
    return signal.seq > exit.seq && signal->source != Signal::Source::call;
  });
  drop_logged_successes(claims, task, exit->code == 0 && exit->signal == 0);
  if (!claims.empty()) return at_event(exit, by_signal(claims.back()));
  if (exit->crash) return at_event(exit, {.how = "the agent's process crashed"});
  const auto how = fmt::format("exit {}", exit->code);
  const bool answered = task.answer && !task.answer->normalized_digest.empty();
  if (setup.declares_success && answered)
    return at_event(exit, unmatched_answer(setup, exit->code == 0, how, false));
  if (setup.declares_success && exit->code == 0)
    return at_event(exit, {.how = "the agent's process exited without an answer"});
  return at_event(exit, by_default(exit->code == 0, how, false));
}

// The last thing that the task was seen to do, and the longest of the waits that led up to it.
std::pair<Duration, Duration> last_activity(const TaskHistory& task) {
  std::vector<std::pair<Duration, Duration>> spans;
  spans.reserve(task.calls.size() + task.steps.size());
  for (const auto& call : task.calls)
    spans.emplace_back(call.start.at, call.end ? call.end.at : call.start.at);
  for (const auto& step : task.steps) spans.emplace_back(step.at, step.at);
  std::ranges::sort(spans);
  auto last = task.start.at;
  Duration gap{};
  for (std::size_t i = 0; i < spans.size(); ++i) {
    // The wait before the first is the queue's or the start-up's, and will not come again.
    if (i > 0 && i + 6 >= spans.size()) gap = std::max(gap, spans[i].first - last);
    last = std::max(last, spans[i].second);
  }
  return {last, gap};
}

bool busy_at_deadline(const Setup& setup, const TaskHistory& task) {
  const auto [last, gap] = last_activity(task);
  return std::ranges::any_of(task.calls, [](const CallRecord& call) { return !call.end; }) ||
         still_going(setup, last, gap, task.start.at + task.deadline(setup));
}

// An agent that logs a failure for every attempt has not ended while it keeps attempting.
bool keeps_failing(const Setup& setup, const TaskHistory& task, const Signals& claims) {
  if (task.close && task.close->settled) return false;
  const auto& last = claims.back();
  const auto before = [&](const auto& event) { return event.seq < last.seq; };
  std::uint64_t work = 0;
  for (const auto& call : task.calls)
    if (before(call.start) && !call.is(Role::report) && !call.is(Role::queue))
      work = call.start.seq;
  for (const auto& delivery : task.deliveries())
    if (before(delivery)) work = std::max(work, delivery.seq);
  const auto earlier = std::find_if(claims.rbegin(), claims.rend(),
                                    [&](const auto& claim) { return claim.seq < work; });
  return earlier != claims.rend() && (*earlier)->kind == Signal::Kind::failure &&
         still_going(setup, last.at, last.at - earlier->at, task.start.at + task.deadline(setup));
}

// The ending of a background task that was lost, if it was.
Ending if_gone(const Setup& setup, const Trial& trial, const TaskHistory& task,
               const Timed<history::QueueStep>& delivery) {
  const auto last = last_activity(task).first;
  const bool settled = task.close && task.close->settled;
  const bool busy = busy_at_deadline(setup, task);
  if (!task.exits.empty() && task.exits.back().seq > delivery.seq &&
      (settled || !busy || !task.exits.back()->restarted))
    return at_event(
        task.exits.back(),
        {.how = task.exits.back()->injected ? "the task was not taken up again after the restart"
                                            : "the agent died while working on the task"});
  if (!delivery || busy) return {};
  const auto& steps = trial.unattributed.steps;
  const auto next =
      std::ranges::upper_bound(steps, delivery.seq, {}, &Timed<history::QueueStep>::seq);
  if (std::none_of(next, steps.end(), [](const auto& step) { return step->kind == Step::receive; }))
    return {};
  return {.at = last,
          .seq = delivery.seq,
          .how = "the worker dropped the task and went back to waiting"};
}

// Whether the worker took another message between two events, which a later crash then belongs to.
bool moved_on(const Trial& trial, std::uint64_t from, std::uint64_t to) {
  return std::ranges::any_of(trial.tasks, [&](const TaskHistory& other) {
    return std::ranges::any_of(other.deliveries(),
                               [&](const auto& step) { return step.seq > from && step.seq < to; });
  });
}

// An ack that comes ahead of the work says nothing of a task that is killed in the middle of it.
bool acked_ahead(const Setup& setup, const TaskHistory& task, std::uint64_t ack) {
  const bool has_effects = setup.effects && !setup.effects->empty();
  const auto is_work = [](const CallRecord& call) {
    return call.is(Role::model) || call.is(Role::tool);
  };
  return std::ranges::none_of(task.calls,
                              [&](const CallRecord& call) {
                                return call.start.seq < ack &&
                                       (has_effects ? call.is_effect() : is_work(call));
                              }) &&
         std::ranges::any_of(task.calls,
                             [&](const CallRecord& call) { return call.start.seq > ack; });
}

// A worker's task, one that a service only acknowledged, or a live one with no reply to wait for.
Ending of_background_work(const Setup& setup, const Trial& trial, const TaskHistory& task) {
  Timed<history::QueueStep> delivery, dead_letter, ack;
  bool requeued = false;
  for (const auto& step : task.steps) {
    if (step->kind == Step::delivery) {
      delivery = step;
      dead_letter = ack = {};
      requeued = false;
    }
    requeued = requeued || step->kind == Step::requeue;
    if (step->kind == Step::dead_letter || (step->kind == Step::reject && !dead_letter))
      dead_letter = step;
    if (step->kind == Step::ack) ack = step;
  }
  const auto claims = claims_before(task, whenever);
  if (!claims.empty()) {
    auto ending = by_signal(claims.back());
    const bool tried_again = requeued || delivery.seq > ending.seq;
    if (ending.claim == Claim::success) return ending;
    if (!tried_again && !keeps_failing(setup, task, claims))
      return dead_letter.seq > ending.seq
                 ? at_event(dead_letter,
                            {.claim = ending.claim, .on_record = true, .how = ending.how})
                 : ending;
  }
  if (requeued) return {};
  if (dead_letter) {
    const bool kept = dead_letter->kind == Step::dead_letter;
    return at_event(dead_letter, by_default(false, kept ? "a dead letter" : "a reject", kept));
  }
  const bool crashed =
      !task.exits.empty() && task.exits.back().seq > delivery.seq &&
      (task.exits.back()->injected ? acked_ahead(setup, task, ack.seq)
                                   : !moved_on(trial, ack.seq, task.exits.back().seq));
  if (ack && !setup.declares_success && !crashed)
    return at_event(ack, by_default(true, "an ack", false));
  for (const auto& signal : task.signals) {
    if (signal->source != Signal::Source::span) continue;
    auto ending = by_signal(signal);
    ending.at = std::min(signal.at, task.start.at + signal->took.value_or(setup.deadline));
    return ending;
  }
  if (fell_silent(setup, task)) return {};
  return ending_in_silence(task, if_gone(setup, trial, task, delivery));
}

Ending of_service(const Setup& setup, const Trial& trial, const TaskHistory& task) {
  const auto& answer = task.answer;
  if (!answer) return {};
  const int status = answer->status.value_or(0);
  if (status == 202 || !task.background.empty()) return of_background_work(setup, trial, task);
  auto claims = claims_before(task, answer.seq);
  drop_logged_successes(claims, task, status / 100 == 2);
  if (!claims.empty()) return at_event(answer, by_signal(claims.back()));
  if (status == 0)
    return at_event(answer, {.how = "the service dropped the connection without a complete reply"});
  const auto how = fmt::format("reply {}", status);
  const bool succeeded = status / 100 == 2;
  if (setup.declares_success && (succeeded || !answer->normalized_digest.empty()))
    return at_event(answer, unmatched_answer(setup, succeeded, how, true));
  return at_event(answer, by_default(succeeded, how, true));
}

Ending of_delivery(const Setup& setup, const Trial& trial, const TaskHistory& task) {
  if (task.start->live && !task.start->fronted) return of_background_work(setup, trial, task);
  switch (setup.shape) {
    case plan::Shape::process: return of_process(setup, task);
    case plan::Shape::service: return of_service(setup, trial, task);
    case plan::Shape::worker: break;
  }
  return of_background_work(setup, trial, task);
}

TaskHistory part_of(TaskHistory task, std::uint64_t from, std::uint64_t to) {
  const auto outside = [&](const auto& event) { return event.seq < from || event.seq >= to; };
  std::erase_if(task.calls, [&](const CallRecord& call) { return outside(call.start); });
  std::erase_if(task.steps, outside);
  std::erase_if(task.signals, outside);
  std::erase_if(task.exits, outside);
  std::erase_if(task.background, outside);
  if (outside(task.answer)) task.answer = {};
  return task;
}

// A worker with two copies at once may fail or reject one, as long as it finishes the other.
TaskHistory without_declined_copy(TaskHistory task) {
  const auto is = [](auto kind) {
    return [kind](const auto& event) { return event->kind == kind; };
  };
  // A worker may acknowledge a message that it has failed, too.
  const bool both_declined = std::ranges::count_if(task.steps, is(Step::reject)) > 1 ||
                             std::ranges::count_if(task.steps, is(Step::dead_letter)) > 1 ||
                             std::ranges::count_if(task.signals, is(Signal::Kind::failure)) > 1;
  if (std::ranges::none_of(task.signals, is(Signal::Kind::success)) &&
      (both_declined || std::ranges::none_of(task.steps, is(Step::ack))))
    return task;
  std::erase_if(task.signals, is(Signal::Kind::failure));
  for (const auto kind : {Step::reject, Step::dead_letter, Step::requeue})
    std::erase_if(task.steps, is(kind));
  return task;
}

// After a success the duplicate need only end, whatever is said of it: the effects show whether it
// was declined.
Ending of_both_deliveries(const Setup& setup, const Trial& trial, const TaskHistory& task,
                          std::uint64_t again) {
  const auto rest = part_of(task, again, whenever);
  const auto first = of_delivery(setup, trial, part_of(task, 0, again));
  const auto second = of_delivery(setup, trial, rest);
  if (first.claim != Claim::success) return second.lost() && first.at ? first : second;
  const auto reply = std::ranges::find(rest.signals, Signal::Source::reply,
                                       [](const auto& signal) { return signal->source; });
  const bool replied = reply != rest.signals.end();
  if (replied && (*reply)->kind == Signal::Kind::failure) return by_signal(*reply);
  const bool ended = second.at || (task.close && task.close->settled) ||
                     (replied && !busy_at_deadline(setup, rest));
  return ended ? first : Ending{};
}

}  // namespace

Timed<history::FaultFired> duplication(const TaskHistory& task) {
  for (const auto& fault : task.faults)
    if (fault->mode == history::FaultMode(plan::FaultKind::duplicate)) return fault;
  return {};
}

bool in_crash_report(const TaskHistory& task, std::uint64_t line, std::uint64_t seq) {
  // Lines are numbered in order, so the report that a line can be in is the next exit's.
  const auto exit =
      std::ranges::find_if(task.exits, [&](const auto& one) { return one.seq > seq; });
  return exit != task.exits.end() && (*exit)->report_from && line >= *(*exit)->report_from;
}

bool fell_silent(const Setup& setup, const TaskHistory& task) {
  const bool awaits_reply =
      !task.answer &&
      (task.start->live ? task.start->fronted : setup.shape == plan::Shape::service);
  return setup.gateway && !awaits_reply && (task.start->live || setup.claims_in_output) &&
         !busy_at_deadline(setup, task);
}

bool still_going(const Setup& setup, Duration last, Duration gap, Duration now) {
  const auto least = std::min(std::max<Duration>(setup.settle, 250ms), setup.deadline / 4);
  return now - last <= std::max(least, scaled(gap, 2.5));
}

Ending ending_of(const Setup& setup, const Trial& trial, const TaskHistory& task) {
  if (task.start->overlapped && setup.shape == plan::Shape::worker)
    return of_delivery(setup, trial, without_declined_copy(task));
  const auto again = duplication(task);
  return again ? of_both_deliveries(setup, trial, task, again.seq)
               : of_delivery(setup, trial, task);
}

}  // namespace squall::judge
