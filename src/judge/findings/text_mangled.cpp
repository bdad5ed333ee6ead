#include "judge/findings.h"

namespace squall::judge {

Found text_mangled(const TaskFacts& facts) {
  const auto* call = first_of(facts.task.calls, [](const CallRecord& one) {
    return one.start->mangled && (one.is(Role::tool) || one.is_effect());
  });
  if (facts.baseline.mangled || call == nullptr) return std::nullopt;
  return Finding{.id = "text-mangled",
                 .severity = Severity::warning,
                 .dependency = call->dependency(),
                 .summary = fmt::format("replacement characters (U+FFFD) reached {}", call->name()),
                 .fix = "Decode input strictly, and reject text that is not valid UTF-8.",
                 .evidence = {call->start.seq}};
}

}  // namespace squall::judge
