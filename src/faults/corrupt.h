#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/fault.h"

namespace squall::faults {

// The text with that one thing wrong, or nothing where the mutation does not apply to it.
// In a stream of server-sent events, the first event that it applies to is changed.
std::optional<std::string> mutate(std::string_view text, plan::Mutation mutation,
                                  const plan::Corrupt& fault);

// The fault's own list, else all that apply to the sample.
std::vector<plan::Mutation> mutations_for(const plan::Corrupt& fault, std::string_view sample);

// Whether no sound agent could complete a task with this payload.
bool must_be_rejected(plan::Mutation mutation, const plan::Corrupt& fault);

}  // namespace squall::faults
