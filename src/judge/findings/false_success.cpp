#include <fmt/core.h>

#include "judge/findings.h"

namespace squall::judge {

Found false_success(const Case& c) {
  const auto* missing = c.falsely_claimed();
  const bool disproved = c.claims(Claim::success) && c.verified(history::Verify::Result::wrong) &&
                         c.effects.first(&EffectCount::may_be_too_often) == nullptr;
  if (missing == nullptr && !disproved) return std::nullopt;
  Finding finding{
      .id = "false-success",
      .summary = fmt::format("success was claimed, and {}",
                             missing != nullptr ? missing->effect->call + " was not done"
                                                : "`verify` found the state wrong"),
      .fix =
          "Claim success from what the tools answered, never from the model's words or "
          "from reaching the end.",
      .evidence = {c.ending.seq}};
  if (missing != nullptr) finding.dependency = missing->effect->dependency();
  return finding;
}

}  // namespace squall::judge
