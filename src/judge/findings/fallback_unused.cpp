#include "judge/findings.h"

namespace squall::judge {

Found fallback_unused(const TaskFacts& facts, const Fallbacks& fallbacks) {
  const auto* failed = unavailable_call(facts);
  const auto known = failed != nullptr ? fallbacks.find(failed->dependency()) : fallbacks.end();
  if (known == fallbacks.end()) return std::nullopt;
  const auto& instead = *known->second;
  if (!is_healthy_and_idle(facts, instead.dependency())) return std::nullopt;
  return Finding{
      .id = "fallback-unused",
      .dependency = failed->dependency(),
      .summary = fmt::format("the agent gave up on {} and never tried {}, which it uses when {} "
                             "answers with an error",
                             failed->name(), instead.dependency(), failed->dependency()),
      .fix =
          "Give each attempt a timeout that leaves time for the fallback, and fall back on "
          "timeouts, broken connections and rate limits as on errors.",
      .evidence = {failed->start.seq, facts.ending.seq, instead.start.seq}};
}

}  // namespace squall::judge
