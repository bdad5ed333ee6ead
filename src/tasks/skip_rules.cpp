#include "tasks/skip_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"

namespace squall::tasks {
namespace {

// A server that has answered one connection may be about to write to another.
constexpr Duration time_to_write = 5ms;

}  // namespace

void SkipRules::requested(const OpenCall& call) {
  bound_to_real_time_ = bound_to_real_time_ || call.request.timed_by_server;
  if (!call.local && call.request.housekeeping) last_contact_ = now();
}

void SkipRules::answered(const OpenCall& call, const protocols::Reply& reply) {
  if (call.local) return;
  last_contact_ = now();
  if (call.task != nullptr) last_reply_ = now();
  if (reply.expires_in && *reply.expires_in < rules().deadline) bound_to_real_time_ = true;
  const bool refuses_credential =
      reply.status == 401 || reply.status == 403 || (call.request.grant && reply.failed);
  if (call.task == nullptr || !refuses_credential || skipped_ <= limits::tolerated_clock_skew ||
      call.task->overtime || std::exchange(call.task->partly_unseen, true))
    return;
  record(*call.task,
         history::Gap{fmt::format("{} refused a credential while the agent's clock was {} ahead, "
                                  "as squall had skipped its waits",
                                  call.name.dependency, show(skipped_)),
                      "Run it again with --real-time, or set `real_time: true` under `agent`."});
}

void SkipRules::ended(const OpenCall& call, const history::CallEnd& end) {
  using Outcome = history::CallEnd::Outcome;
  const auto& action = call.action;
  const bool met_fault = action.breaks != faults::Action::Break::none || action.delay > 0us ||
                         action.event_delay > 0us || action.rewrites || action.stream ||
                         action.network;
  const bool went_well = end.outcome == Outcome::ok && !end.stream_cut;
  if (went_well && call.local) return;
  if (went_well)
    last_call_ = LastCall::went_well;
  else
    last_call_ = met_fault || call.local ? LastCall::failed_by_fault : LastCall::failed_by_itself;
}

void SkipRules::heard_unseen_server() {
  last_reply_ = last_contact_ = now();
  last_call_ = LastCall::went_well;
}

bool SkipRules::allow_for(const Task& task, bool holds_call) const {
  if (task.message.queued() || task.message.due_back || task.output.awaits_reading) return false;
  // It is squall that waits, to see whether the agent does more. `verify` may need that time.
  if (tasks_.has_ended(task) && !holds_call && last_call_ == LastCall::went_well)
    return !rules().verify && last_contact_.value_or(0us) <= task.last_activity + time_to_write;
  // A control shows how long the real servers need.
  if (task.group == history::Group::control) return false;
  if (!holds_call && last_call_ == LastCall::failed_by_itself) return false;
  auto real_wait = 2 * setup_.profile.longest_waiting;
  if (!holds_call && last_call_ == LastCall::went_well)
    real_wait = std::max<Duration>(real_wait, limits::real_wait_after_reply);
  if (rules().verify && tasks_.has_ended(task)) real_wait = std::max(real_wait, rules().settle);
  return !last_reply_ || now() >= *last_reply_ + real_wait;
}

bool SkipRules::allow(bool holds_call) const {
  if (bound_to_real_time_ || (last_contact_ && now() < *last_contact_ + time_to_write))
    return false;
  // Between aftermath tasks, only an agent that called no server is waiting for itself.
  if (tasks_.open().empty())
    return !tasks_.all().empty() && last_contact_.value_or(0us) < tasks_.all().back().started;
  return std::ranges::all_of(tasks_.open(),
                             [&](const Task* task) { return allow_for(*task, holds_call); });
}

}  // namespace squall::tasks
