#include "ledger/cover.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace squall::ledger {
namespace {

// An inconclusive verdict never counts as worse than the accepted one. The status reports it
// instead.
bool is_covered(const Failure& failure, const Acceptance& acceptance) {
  return std::ranges::any_of(acceptance.accepts, [&](const Failure& accepted) {
    return accepted.variant == failure.variant &&
           (failure.verdict == Verdict::inconclusive || failure.verdict <= accepted.verdict) &&
           std::ranges::all_of(failure.findings, [&](const std::string& id) {
             return std::ranges::count(accepted.findings, id) > 0;
           });
  });
}

}  // namespace

bool covers(const Acceptance* acceptance, const std::vector<Failure>& failures, Date today,
            Notes& notes) {
  if (!acceptance) return false;
  const auto until = date_text(acceptance->until);
  if (today > acceptance->until) {
    notes.push_back(
        fmt::format("The acceptance by {} lapsed after {}. Fix the failure, or accept it again.",
                    acceptance->by, until));
    return false;
  }
  auto beyond = failures;
  std::erase_if(beyond, [&](const Failure& failure) { return is_covered(failure, *acceptance); });
  if (!beyond.empty()) {
    notes.push_back(fmt::format("The acceptance by {} does not cover what is new or worse: {}.",
                                acceptance->by, describe(beyond)));
    return false;
  }
  if (const auto left = acceptance->until - today; left <= limits::lapses_soon)
    notes.push_back(
        fmt::format("The acceptance by {} lapses soon: its last day is {} ({}).", acceptance->by,
                    until, left.count() == 0 ? "today" : "in " + counted(left.count(), "day")));
  return true;
}

std::string describe_retirement(const Acceptance& retirement) {
  return fmt::format("Retired by {} on {}: {}", retirement.by, date_text(retirement.until),
                     retirement.reason);
}

}  // namespace squall::ledger
