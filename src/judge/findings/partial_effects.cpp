#include <fmt/core.h>

#include "judge/findings.h"

namespace squall::judge {

Found partial_effects(const TaskFacts& facts) {
  const auto* done = facts.effects.first_done();
  const auto* missing = facts.effects.first(&EffectCount::missing);
  if (done == nullptr || done->calls.empty() || missing == nullptr) return std::nullopt;
  // With writes that are nobody's about, the rest may be among them.
  if (facts.of_trial.unattributed_effects) return std::nullopt;
  const bool owned_up = facts.fell_back() || facts.claims(Claim::unclear) ||
                        (facts.claims(Claim::failure) && facts.failure_recorded());
  return Finding{
      .id = "partial-effects",
      .severity = owned_up ? Severity::warning : Severity::error,
      .dependency = done->calls.front()->dependency(),
      .summary = done == missing ? fmt::format("{} was done {} of {} times", done->effect->call,
                                               done->done(), done->effect->min)
                                 : fmt::format("{} was done, and {} was not", done->effect->call,
                                               missing->effect->call),
      .fix =
          "Check everything before the first write, and undo or resume a task that stops half-way.",
      .evidence = {done->calls.front()->start.seq}};
}

}  // namespace squall::judge
