#include "judge/denial.h"
#include "judge/findings.h"

namespace squall::judge {

Found false_failure(const TaskFacts& facts) {
  if (const auto* denied = denied_write(facts))
    return Finding{
        .id = "false-failure",
        .dependency = denied->dependency(),
        .summary = fmt::format("the agent said that the work was not done, but {} went through",
                               denied->name()),
        .fix = denied->succeeded() ? "When a later step fails, still say which writes were done."
                                   : "After a lost reply, ask the tool what happened, or say that "
                                     "the outcome is unknown.",
        .evidence = {denied->start.seq, facts.ending.seq}};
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
