#include "faults/fault.h"

namespace squall::faults {

void Action::combine(const Action& other) {
  if (breaks == Break::none) {
    breaks = other.breaks;
    refusal = other.refusal;
  }
  delay += other.delay;
  event_delay += other.event_delay;
  rewrites = rewrites || other.rewrites;
  restarts = restarts || other.restarts;
  kills = kills || other.kills;
  if (!stream) stream = other.stream;
  if (!network) network = other.network;
  if (!earlier_reply) earlier_reply = other.earlier_reply;
}

bool is_spent(const plan::Fault& fault, const Progress& progress, Duration now) {
  // Without a `count`, one restart or one dead session is the whole fault.
  const bool once =
      fault.kind() == plan::FaultKind::restart || fault.is_outage(plan::Outage::Mode::dead_session);
  return ((fault.count || once) && progress.fired >= fault.count.value_or(1)) ||
         (fault.lasts && progress.since && now >= *progress.since + *fault.lasts);
}

bool needs_token_refusal(const plan::Fault& fault) {
  if (const auto* reply = std::get_if<plan::Reply>(&fault.how)) return !reply->body;
  const auto* credential = std::get_if<plan::Credential>(&fault.how);
  return credential != nullptr && credential->mode != plan::Credential::Mode::scope;
}

bool needs_earlier_replies(const plan::Fault& fault) {
  return needs_token_refusal(fault) || fault.kind() == plan::FaultKind::dropped_write ||
         fault.kind() == plan::FaultKind::stale_read;
}

// This declares each kind's own function, so a kind that lacks it fails to link.
template <class Settings>
auto decide_by(const Settings& how, const TargetedCall& call, Progress& progress, Random& random) {
  std::optional<Action> decide(const Settings&, const TargetedCall&, Progress&, Random&);
  return decide(how, call, progress, random);
}

std::optional<Action> decide(const plan::Fault& fault, const TargetedCall& call, Progress& progress,
                             Random& random) {
  if (fault.targets_task() || is_spent(fault, progress, call.now)) return std::nullopt;
  if (call.targeted && progress.passed < fault.after) {
    ++progress.passed;
    return std::nullopt;
  }
  auto action = std::visit([&](const auto& how) { return decide_by(how, call, progress, random); },
                           fault.how);
  // A real failure takes a round trip. Were it instant, calls sent together would each begin after
  // the one before had failed, and look like retries. Only the first 40 are delayed.
  if (action && !action->forwards() && action->breaks != Action::Break::hang && progress.fired < 40)
    action->delay += 15ms;
  if (action && call.targeted) {
    ++progress.fired;
    if (!progress.since) progress.since = call.now;
  }
  return action;
}

}  // namespace squall::faults
