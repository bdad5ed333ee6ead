#include "ledger/left_behind.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.h"

namespace squall::ledger {
namespace {

std::string only_in(std::span<const std::string> these, std::span<const std::string> those) {
  std::vector<std::string> rest;
  for (const auto& one : these)
    if (std::ranges::count(those, one) == 0) rest.push_back(one);
  return join(rest, ", ");
}

std::string why_it_stands(const Outcome& failure, const Version& now) {
  const auto found = fmt::format("run {} was {}", failure.run, word(failure.verdict));
  const auto retire =
      fmt::format("or retire the failure: squall retire {}{} --by WHO --reason TEXT",
                  shell_quote(failure.experiment), file_option(failure.file));
  if (now.fingerprint.empty())
    return fmt::format(
        "The experiment was deleted or renamed while open: {}, and that failure stands. Put the "
        "experiment back and fix or accept it, {}",
        found, retire);
  if (now.fingerprint != failure.fingerprint)
    return fmt::format(
        "The experiment was changed while open: {} with fingerprint {}, and that failure stands. "
        "Undo the change and fix or accept it, {}",
        found, failure.fingerprint, retire);
  return fmt::format(
      "A variable changed the experiment while it was open: {} with {}, and a run with {} cannot "
      "clear that. Set the variable as it was and fix or accept the failure, {}",
      found, only_in(failure.variables, now.variables), only_in(now.variables, failure.variables),
      retire);
}

}  // namespace

LeftBehind left_behind(const EarlierRuns& earlier_runs, const Version& now,
                       const std::vector<Acceptance>& acceptances, Date today) {
  LeftBehind left;
  for (const auto* failure : earlier_runs.left_behind) {
    if (find_retirement(acceptances, *failure)) {
      left.retired = failure;
    } else if (!failure->is_committed()) {
      continue;
    } else if (covers(find_acceptance(acceptances, failure->experiment, failure->fingerprint),
                      failure->failures, today, left.notes)) {
      left.accepted = failure;
    } else {
      left.open = failure;
      left.notes.push_back(why_it_stands(*failure, now));
    }
  }
  return left;
}

std::vector<const Outcome*> failures_to_retire(const EarlierRuns& earlier_runs,
                                               const std::vector<Acceptance>& acceptances) {
  const auto is_retired = [&](const Outcome* failure) {
    return find_retirement(acceptances, *failure) != nullptr;
  };
  auto failures = earlier_runs.left_behind;
  std::erase_if(failures, is_retired);
  if (std::ranges::none_of(failures, &Outcome::is_committed) && earlier_runs.failing &&
      !is_retired(earlier_runs.failing))
    failures.push_back(earlier_runs.failing);
  return failures;
}

}  // namespace squall::ledger
