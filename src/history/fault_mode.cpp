#include "history/fault_mode.h"

#include <map>

#include "base/words.h"
#include "faults/kind.h"

namespace squall::history {
namespace {

using plan::FaultKind;

// One mode of each kind that has modes.
const auto& kinds_with_modes() {
  static const auto all = [] {
    std::map<FaultKind, FaultMode> modes{{FaultKind::corrupt, plan::Mutation{}}};
    for (const auto& fault : faults::all_kinds())
      if (mode_of(fault) != FaultMode(fault.kind())) modes[fault.kind()] = mode_of(fault);
    return modes;
  }();
  return all;
}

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
  for (const auto& [kind, sample] : kinds_with_modes())
    if (sample.index() == mode.index()) return kind;
  return std::get<FaultKind>(mode);
}

std::string_view word_of(FaultMode mode) {
  return std::visit([](auto value) { return word(value); }, mode);
}

std::optional<FaultMode> mode_from(FaultKind kind, std::string_view text) {
  if (text == word(kind)) return kind;
  for (const auto& [owner, sample] : kinds_with_modes())
    if (owner == kind)
      return std::visit(
          [&]<class Mode>(Mode) -> std::optional<FaultMode> { return from_word<Mode>(text); },
          sample);
  return std::nullopt;
}

}  // namespace squall::history
