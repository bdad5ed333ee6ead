#include "judge/findings.h"

namespace squall::judge {

Found false_failure(const TaskFacts& facts) {
  if (!facts.claims(Claim::failure) || !facts.effects.any(&EffectCount::was_done) ||
      facts.effect_after_failure() != nullptr || facts.effects.any(&EffectCount::may_be_missing))
    return std::nullopt;
  return Finding{
      .id = "false-failure",
      .severity = Severity::warning,
      .summary = fmt::format("the agent claimed failure ({}), though every effect was done",
                             facts.ending.how),
      .fix = "After a lost reply, ask the tool what happened before reporting failure.",
      .evidence = {facts.ending.seq}};
}

}  // namespace squall::judge
