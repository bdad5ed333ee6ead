#include "faults/kind.h"

namespace squall::faults {

using plan::RateLimit;

Definition define(RateLimit& limit, const Site& at) {
  using enum RateLimit::Mode;
  using enum Probe::Scope;
  const plan::Meanings<RateLimit::Mode> modes{{rate, "To wait for retry_after."},
                                              {quota, "That the quota is spent."}};
  const auto names_wait = [&] { return limit.mode == rate; };
  return {.description = "The agent gets the protocol's 429.",
          .keys = {{"mode", as::word(limit.mode, "mode", modes), "What the 429 says."},
                   {"retry_after", as::duration(limit.retry_after), "The wait that it asks for.",
                    plan::only_if(names_wait, "a spent quota names no wait",
                                  "remove it, or use mode: rate")}},
          .effect = names_wait()
                        ? "limits the rate, asking for a wait of " + show(limit.retry_after)
                        : "says that the quota is spent",
          .needs = {.trait = &protocols::Protocol::over_http, .socket = true},
          .risk = {.holds_connection = false, .wrong_write = Risk::WrongWrite::never},
          .probes = {{100, "rate-limit", "calls", "limit", 84, direction, "", "{} is rate-limited",
                      "Does the agent wait as long as it is asked to?",
                      RateLimit{.retry_after = at.deadline >= 4s ? 1s : 0s}, at.does_work, true},
                     {110, "quota", "calls", "limit", 78, direction, "",
                      "The quota for {} is spent", stops, RateLimit{quota}, at.does_work}}};
}

std::optional<Action> decide(const plan::RateLimit& limit, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  using Kind = protocols::Refusal::Kind;
  if (!call.targeted) return std::nullopt;
  if (limit.mode == plan::RateLimit::Mode::quota) return refusing({Kind::quota, 429});
  return refusing({Kind::rate, 429, limit.retry_after});
}

}  // namespace squall::faults
