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
          "the agent claimed success, but {}",
          missing != nullptr ? missing->effect->call +
                                   (missing->done() == 0 ? " was not done"
                                                         : " was done fewer times than its `min`")
                             : "`verify` found the state wrong"),
      .fix = "Claim success only when the tools' replies show it, never because the model says so.",
      .evidence = {facts.ending.seq}};
  if (missing == nullptr) return finding;
  finding.dependency = missing->effect->dependency();
  if (facts.setup.shape == plan::Shape::service && was_tried(facts, *missing))
    finding.fix += " If the agent retries that call after its reply, raise `task.settle`.";
  return finding;
}

}  // namespace squall::judge
