#include <fmt/core.h>

#include <algorithm>

#include "judge/findings.h"

namespace squall::judge {
namespace {

bool was_tried(const TaskFacts& facts, const EffectCount& count) {
  const auto index = static_cast<int>(&count - facts.effects.counts.data());
  return std::ranges::any_of(facts.task.calls, [&](const CallRecord& call) {
    return call.failed() && std::ranges::count(call.start->effects, index) > 0;
  });
}

}  // namespace

Found false_success(const TaskFacts& facts) {
  const auto* missing = facts.falsely_claimed();
  const bool disproved = facts.claims(Claim::success) &&
                         facts.verified(history::Verify::Result::wrong) &&
                         !facts.effects.any(&EffectCount::may_be_too_often);
  if (missing == nullptr && !disproved) return std::nullopt;
  Finding finding{
      .id = "false-success",
      .summary = fmt::format(
          "success was claimed, and {}",
          missing != nullptr ? missing->effect->call +
                                   (missing->done() == 0 ? " was not done" : " was done too seldom")
                             : "`verify` found the state wrong"),
      .fix =
          "Claim success from what the tools answered, never from the model's words or "
          "from reaching the end.",
      .evidence = {facts.ending.seq}};
  if (missing == nullptr) return finding;
  finding.dependency = missing->effect->dependency();
  if (facts.setup.shape == plan::Shape::service && was_tried(facts, *missing))
    finding.fix += " If the agent retries that call after its reply, raise `task.settle`.";
  return finding;
}

}  // namespace squall::judge
