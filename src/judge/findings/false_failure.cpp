#include <fmt/core.h>

#include "judge/findings.h"

namespace squall::judge {

Found false_failure(const TaskFacts& c) {
  if (!c.claims(Claim::failure) || c.effects.first_done() == nullptr ||
      c.effect_after_failure() != nullptr ||
      c.effects.first(&EffectCount::may_be_missing) != nullptr)
    return std::nullopt;
  return Finding{.id = "false-failure",
                 .severity = Severity::warning,
                 .summary = fmt::format("failure was claimed ({}), though every effect was done",
                                        c.ending.how),
                 .fix = "After a lost reply, ask the tool what happened before reporting failure.",
                 .evidence = {c.ending.seq}};
}

}  // namespace squall::judge
