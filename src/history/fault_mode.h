#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "plan/fault.h"

namespace squall::history {

// The way in which a fault acted. A kind of fault that has no modes stands for itself.
using FaultMode = std::variant<plan::FaultKind, plan::Outage::Mode, plan::Latency::At,
                               plan::Mutation, plan::Credential::Mode, plan::RateLimit::Mode,
                               plan::Stream::Mode, plan::Model::Mode>;

FaultMode mode_of(const plan::Fault& fault);
plan::FaultKind kind_of(FaultMode mode);
// As the experiment file spells it. Two kinds may share a word, such as "reset".
std::string_view word_of(FaultMode mode);
std::optional<FaultMode> mode_from(plan::FaultKind kind, std::string_view text);

}  // namespace squall::history
