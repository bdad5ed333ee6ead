#include "faults/kind.h"

namespace squall::faults {

Definition define(plan::StaleRead& /*stale*/, const Site& at) {
  return {.description = "A read gets an earlier reply to the same request.",
          .effect = "answers a read as it did before",
          .needs = {&protocols::Protocol::earlier_replies},
          .risk = {.holds_connection = false,
                   .only_canaries = "a stale read needs earlier replies, and squall keeps none of "
                                    "a live task's. Remove `percent` to treat canaries only."},
          .probes = {{47, "stale-read", "calls", "stale", 58, Probe::Scope::stage, "",
                      "{} does not yet show the task's write", done_once, plan::StaleRead{},
                      at.reads_change, true}}};
}

// The read is forwarded, since only its reply shows whether the earlier one is out of date.
std::optional<Action> decide(const plan::StaleRead& /*stale*/, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  // A search sent with POST, or a tool with no annotations, is a read if the target says so.
  const bool reads = !call.request.write || call.named;
  if (!call.targeted || !reads || call.precedent.earlier == nullptr) return std::nullopt;
  return Action{.rewrites = true, .earlier_reply = call.precedent.earlier->reply};
}

}  // namespace squall::faults
