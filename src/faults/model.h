#pragma once

#include <optional>

#include "plan/fault.h"
#include "wire/model.h"

namespace squall::faults {

// What the model says in place of `turn`, or nothing where the mode does not apply to it.
// `earlier` is the last tool call that it made in this task.
std::optional<wire::Turn> altered(const plan::Model& fault, wire::Turn turn,
                                  const std::optional<wire::ToolCall>& earlier);

}  // namespace squall::faults
