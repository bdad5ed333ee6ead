#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Model& model, const Call& call, Progress& /*progress*/,
                             Random& /*random*/) {
  if (!call.targeted || call.request.api == wire::Api::none) return std::nullopt;
  if (model.mode == plan::Model::Mode::context_overflow)
    return refusing({wire::Refusal::Kind::too_long, 400});
  return Action{.rewrites = true};
}

}  // namespace squall::faults
