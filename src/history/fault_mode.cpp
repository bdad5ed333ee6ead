#include "history/fault_mode.h"

#include <array>

#include "base/words.h"

namespace squall::history {
namespace {

using plan::FaultKind;

// One mode of each kind that has modes.
constexpr auto kinds_with_modes = std::to_array<std::pair<FaultKind, FaultMode>>({
    {FaultKind::outage, plan::Outage::Mode{}},
    {FaultKind::latency, plan::Latency::At{}},
    {FaultKind::corrupt, plan::Mutation{}},
    {FaultKind::credential, plan::Credential::Mode{}},
    {FaultKind::rate_limit, plan::RateLimit::Mode{}},
    {FaultKind::stream, plan::Stream::Mode{}},
    {FaultKind::model, plan::Model::Mode{}},
});
static_assert(kinds_with_modes.size() + 1 == std::variant_size_v<FaultMode>);

}  // namespace

FaultMode mode_of(const plan::Fault& fault) {
  return std::visit(
      [&](const auto& how) -> FaultMode {
        if constexpr (requires { how.mode; })
          return how.mode;
        else if constexpr (requires { how.at; })
          return how.at;
        else
          return fault.kind();
      },
      fault.how);
}

FaultKind kind_of(FaultMode mode) {
  for (const auto& [kind, sample] : kinds_with_modes)
    if (sample.index() == mode.index()) return kind;
  return std::get<FaultKind>(mode);
}

std::string_view word_of(FaultMode mode) {
  return std::visit([](auto value) { return word(value); }, mode);
}

std::optional<FaultMode> mode_from(FaultKind kind, std::string_view text) {
  if (text == word(kind)) return kind;
  for (const auto& [owner, sample] : kinds_with_modes)
    if (owner == kind)
      return std::visit(
          [&]<class Mode>(Mode) -> std::optional<FaultMode> { return from_word<Mode>(text); },
          sample);
  return std::nullopt;
}

}  // namespace squall::history
