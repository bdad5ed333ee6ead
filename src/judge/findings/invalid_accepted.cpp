#include "judge/findings.h"

namespace squall::judge {

Found invalid_accepted(const TaskFacts& facts) {
  const auto* call = facts.task.start->must_reject ? facts.first_model_or_tool_call() : nullptr;
  if (call == nullptr) return std::nullopt;
  return Finding{
      .id = "invalid-accepted",
      .dependency = call->dependency(),
      .summary = fmt::format("a payload that must be rejected ({}) reached {}",
                             facts.task.start->variant.value_or("corrupt"), call->name()),
      .fix = "Check each task against its schema, version included, before any model or tool call.",
      .evidence = {call->start.seq}};
}

}  // namespace squall::judge
