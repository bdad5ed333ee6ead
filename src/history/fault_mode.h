#pragma once

#include <optional>
#include <string_view>

#include "plan/fault.h"

namespace squall::history {

using plan::FaultMode;

FaultMode mode_of(const plan::Fault& fault);
plan::FaultKind kind_of(FaultMode mode);
// As the experiment file spells it. Two kinds may share a word, such as "reset".
std::string_view word_of(FaultMode mode);
std::optional<FaultMode> mode_from(plan::FaultKind kind, std::string_view text);

}  // namespace squall::history
