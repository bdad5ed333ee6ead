#pragma once

#include <optional>

#include "plan/fault.h"
#include "protocols/models/model.h"

namespace squall::faults {

// What the model says in place of `turn`, or nothing where the mode does not apply to it.
// `earlier` is the last tool call that it made in this task.
std::optional<protocols::ModelAnswer> altered(const plan::Model& fault, protocols::ModelAnswer turn,
                                              const std::optional<protocols::ToolCall>& earlier);

}  // namespace squall::faults
