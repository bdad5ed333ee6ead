#include "faults/kind.h"

namespace squall::faults {
namespace {

std::string shaping(const plan::Network& network) {
  std::vector<std::string> ways;
  if (network.bandwidth) ways.push_back("at " + counted(*network.bandwidth, "byte") + " a second");
  if (network.slice) ways.push_back("in slices of " + counted(*network.slice, "byte"));
  if (network.limit_bytes) ways.push_back("cut off after " + counted(*network.limit_bytes, "byte"));
  if (network.slow_close) ways.push_back("with the end " + show(*network.slow_close) + " late");
  return join(ways, ", ");
}

}  // namespace

Definition define(plan::Network& network, const Site& /*at*/) {
  return {.description = "The reply crosses a poor network.",
          .keys = {{"bandwidth", as::bandwidth(network.bandwidth), "A size a second.",
                    plan::required("give it bandwidth, slice, limit_bytes or slow_close",
                                   "slice limit_bytes slow_close")},
                   {"slice", as::size(network.slice, 1),
                    "The reply arrives in pieces no larger than this size."},
                   {"limit_bytes", as::size(network.limit_bytes, 0),
                    "The connection closes after this much of the reply."},
                   {"slow_close", as::positive_duration(network.slow_close),
                    "The reply's end comes this much later."}},
          .effect = "sends its replies " + shaping(network),
          .needs = {.trait = &protocols::Protocol::paced_replies, .socket = true},
          .risk = {.holds_connection = true, .wrong_write = Risk::WrongWrite::at_writes}};
}

std::optional<Action> decide(const plan::Network& network, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.network = network};
}

}  // namespace squall::faults
