#include <algorithm>

#include "judge/denial.h"
#include "judge/findings.h"

namespace squall::judge {
namespace {

bool failed_with_all_done(const TaskFacts& facts) {
  // After one control, a write that the task never began is not yet counted as missing.
  const auto was_never_begun = [&](const LearnedWrite& usual) {
    return usual.kind == LearnedWrite::Kind::write && usual.min > 0 &&
           std::ranges::count(facts.effects.counts, &usual, &EffectCount::learned) == 0;
  };
  return facts.claims(Claim::failure) && facts.effects.any(&EffectCount::was_done) &&
         facts.effect_after_failure() == nullptr &&
         !facts.effects.any(&EffectCount::may_be_missing) &&
         (facts.setup.effects || std::ranges::none_of(facts.learned().all(), was_never_begun));
}

}  // namespace

Found false_failure(const TaskFacts& facts) {
  const auto* denied = denied_write(facts);
  if (denied == nullptr && !failed_with_all_done(facts)) return std::nullopt;
  Finding finding{
      .id = "false-failure",
      .severity = denied != nullptr ? Severity::error : Severity::warning,
      .summary = fmt::format("the agent claimed failure ({}), though every effect was done",
                             facts.ending.how),
      .fix = "After a lost reply, ask the tool what happened, or say that the outcome is unknown.",
      .evidence = {facts.ending.seq}};
  if (denied == nullptr) return finding;
  finding.dependency = denied->dependency();
  finding.summary =
      fmt::format("the agent said that the work was not done, but {} went through", denied->name());
  if (denied->succeeded())
    finding.fix = "When a later step fails, still say which writes were done.";
  finding.evidence.insert(finding.evidence.begin(), denied->start.seq);
  return finding;
}

}  // namespace squall::judge
