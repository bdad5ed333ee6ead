#include "runner/schedule.h"

#include <algorithm>

#include "faults/corrupt.h"
#include "runner/payload.h"

namespace squall::runner {

Variants variants_of(const plan::Experiment& experiment, const std::vector<std::string>& replies) {
  auto mutations = payload_mutations(experiment);
  if (const auto* fault = corrupt_fault(experiment); fault != nullptr && !fault->targets_task()) {
    const auto& corrupt = std::get<plan::Corrupt>(fault->how);
    mutations = corrupt.mutations;
    for (const auto& reply : replies)
      for (const auto mutation : faults::mutations_for(corrupt, reply))
        if (std::ranges::count(mutations, mutation) == 0) mutations.push_back(mutation);
  }
  return mutations.empty() ? Variants(1) : Variants(mutations.begin(), mutations.end());
}

void Schedule::add_control(history::TrialStart::Purpose purpose) {
  if (std::ranges::count(controls_, purpose, &ScheduledTrial::purpose) == 0)
    controls_.push_back({.purpose = purpose});
}

void Schedule::add_treatments(const Variants& variants, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i)
    treatments_.push_back(
        {history::TrialStart::Purpose::treatment, variants[i % variants.size()], i + 1});
}

std::optional<ScheduledTrial> Schedule::next() const {
  if (has_controls()) return controls_.front();
  return has_treatments() ? std::optional(treatments_.front()) : std::nullopt;
}

}  // namespace squall::runner
