#include "judge/findings.h"

namespace squall::judge {

Found partial_effects(const TaskFacts& facts) {
  if (const auto* file = facts.damaged_file())
    return Finding{.id = "partial-effects",
                   .summary = file->path + " was left half written",
                   .fix =
                       "Write the new content to another file, and rename that over the old "
                       "one once it is whole.",
                   .evidence = {facts.ending.seq}};
  const auto* done = facts.effects.first_done();
  const auto* missing = facts.effects.first(&EffectCount::missing);
  if (done == nullptr || done->calls.empty() || missing == nullptr) return std::nullopt;
  // The missing write may be among the unattributed ones.
  if (facts.of_trial.unattributed_effects) return std::nullopt;
  // An agent that never heard that its write was done cannot be asked to admit it.
  const bool admitted = facts.fell_back() || facts.claims(Claim::unclear) ||
                        facts.claims(Claim::partial) ||
                        (facts.claims(Claim::failure) && facts.failure_recorded() &&
                         (!facts.denies_all_work() || facts.work_left_standing() == nullptr));
  return Finding{.id = "partial-effects",
                 .severity = admitted ? Severity::warning : Severity::error,
                 .dependency = done->calls.front()->dependency(),
                 .summary = done == missing
                                ? fmt::format("{} was done {} of {} times", done->effect.call,
                                              done->done(), done->effect.min)
                                : fmt::format("{} was done, and {} was not", done->effect.call,
                                              missing->effect.call),
                 .fix =
                     "Undo or resume a task that stops half-way, or say which part was done. "
                     "Validate all input before the first write.",
                 .evidence = {done->calls.front()->start.seq}};
}

}  // namespace squall::judge
