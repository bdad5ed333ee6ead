#include "explore/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/words.h"

namespace squall::explore {
namespace {

// Each is fixed in one dependency's client.
constexpr std::array<std::string_view, 9> client_faults{
    "cut-stream-accepted", "auth-loop",        "retry-unbounded",
    "retry-over-budget",   "timeout-missing",  "timeout-too-tight",
    "timeout-inversion",   "refresh-stampede", "fallback-unused"};
constexpr std::array<std::string_view, 5> symptoms{"worker-pinned", "orphaned-work", "silent-lag",
                                                   "partial-effects", "unrecorded-failure"};

// Checking a payload, recovering after a death and handling a failed call are different code.
std::string occasion_of(const history::Setup& setup) {
  for (const auto& fault : setup.faults) {
    using enum plan::FaultKind;
    if (fault.kind == restart || fault.kind == duplicate || fault.kind == dropped_write)
      return std::string(word(fault.kind));
    if (fault.target == "task") return "payload";
  }
  return "call";
}

}  // namespace

std::vector<std::string> causes_of(const judge::Judgement& judgement) {
  const auto& result = judgement.result;
  const auto occasion = occasion_of(judgement.setup);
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
      // Each write has its own key or lacks one, whatever made the agent repeat it.
      outcomes.push_back(id + " " + finding.effect);
    else if (std::ranges::count(symptoms, id) == 0 ||
             (id == "partial-effects" && occasion == "payload"))
      outcomes.push_back(fmt::format("{} {}", id, occasion));
    else
      consequences.push_back(id);
  }
  // Whatever the agent says of a payload that it should have refused, the fix is to refuse it.
  if (std::ranges::count(causes, "invalid-accepted") > 0)
    std::erase(outcomes, "false-success " + occasion);
  std::ranges::move(outcomes, std::back_inserter(causes));
  if (!causes.empty()) return causes;
  // A task that is dropped after a write is `corrupted`, and before it `lost`, by the same fault.
  if (result.verdict == plan::Verdict::lost ||
      judgement.reason.why == judge::Why::no_claim_after_effect)
    return {"lost " + occasion};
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
