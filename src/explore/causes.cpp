#include "explore/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/words.h"

namespace squall::explore {
namespace {

// Each is mended in one dependency's client.
constexpr std::array<std::string_view, 8> client_faults{
    "cut-stream-accepted", "auth-loop",         "retry-unbounded",   "retry-over-budget",
    "timeout-missing",     "timeout-too-tight", "timeout-inversion", "refresh-stampede"};
constexpr std::array<std::string_view, 5> symptoms{"worker-pinned", "orphaned-work", "silent-lag",
                                                   "partial-effects", "unrecorded-failure"};

// The boundary, recovery after a death, and the handling of a failed call are different code.
std::string occasion_of(const history::Setup& setup) {
  for (const auto& fault : setup.faults) {
    if (fault.kind == plan::FaultKind::restart || fault.kind == plan::FaultKind::duplicate)
      return std::string(word(fault.kind));
    if (fault.target == "task") return "payload";
  }
  return "call";
}

// Each write has its own key or lacks one, whatever made the agent repeat it.
std::string repeated_effect(const history::Setup& setup, const judge::Finding& finding) {
  for (const auto& effect : setup.effects.value_or(std::vector<history::EffectSetup>{}))
    if (finding.summary.starts_with(effect.call + " ")) return effect.call;
  return finding.dependency.value_or("");
}

}  // namespace

std::vector<std::string> causes_of(const history::Setup& setup,
                                   const judge::ExperimentResult& result) {
  const auto occasion = occasion_of(setup);
  std::vector<std::string> causes;
  std::vector<std::string> outcomes;
  std::vector<std::string> consequences;
  for (const auto& finding : result.findings) {
    if (finding.severity != judge::Severity::error) continue;
    const auto& id = finding.id;
    const auto dependency = finding.dependency.value_or("");
    if (std::ranges::count(client_faults, id) > 0)
      // With no bound at all, or one that is too high: it is the same loop.
      causes.push_back((id == "retry-over-budget" ? "retry-unbounded" : id) + " " + dependency);
    else if (id == "invalid-accepted" || id == "poison-loop")
      causes.push_back(id);
    else if (id == "duplicate-effect")
      outcomes.push_back(id + " " + repeated_effect(setup, finding));
    else if (std::ranges::count(symptoms, id) == 0 ||
             (id == "partial-effects" && occasion == "payload"))
      outcomes.push_back(fmt::format("{} {}", id, occasion));
    else
      consequences.push_back(id);
  }
  // Whatever the agent says of a payload that it should have refused, the mend is to refuse it.
  if (std::ranges::count(causes, "invalid-accepted") > 0)
    std::erase(outcomes, "false-success " + occasion);
  std::ranges::move(outcomes, std::back_inserter(causes));
  if (!causes.empty()) return causes;
  // A task that is dropped after a write is `corrupted`, and before it `lost`, by the same fault.
  const auto* worst = result.worst_task();
  const bool dropped = result.verdict == plan::Verdict::lost ||
                       (worst != nullptr && contains(worst->reason, "with no claim"));
  if (dropped) return {"lost " + occasion};
  if (result.verdict > plan::Verdict::inconclusive || consequences.empty())
    return {std::string(word(result.verdict)) + " " + occasion};
  return consequences;
}

void Causes::add(std::vector<std::string> causes, std::string experiment) {
  reported_.push_back({std::move(causes), std::move(experiment)});
}

std::optional<std::string> Causes::reported_as(const std::vector<std::string>& causes) const {
  const auto known = [&](const std::string& cause) {
    return std::ranges::any_of(
        reported_, [&](const Reported& one) { return std::ranges::count(one.causes, cause) > 0; });
  };
  const auto same = std::ranges::find_if(
      reported_, [&](const Reported& one) { return one.causes.front() == causes.front(); });
  if (same == reported_.end() || !std::ranges::all_of(causes, known)) return std::nullopt;
  return same->experiment;
}

}  // namespace squall::explore
