#pragma once

#include <string>

#include "plan/plan.h"
#include "proxy/onward.h"

// The variables that lead an agent through squall's forward proxy.
namespace squall::lab {

// The environment that the agent would have had without them.
struct Surroundings {
  plan::Pairs env;     // over squall's own; the last wins
  std::string folder;  // where the agent runs

  // Empty if it is not set.
  std::string value(const std::string& name) const;
};

// Throws UsageError for a proxy that squall cannot speak to.
proxy::Onward own_proxies(const Surroundings& surroundings);

// `opened` are the hosts that must come to the proxy; `doors` are squall's own, and need not.
plan::Pairs proxy_variables(const Address& proxy, const std::vector<std::string>& exempt,
                            const std::vector<Address>& opened, const std::vector<Address>& doors);

}  // namespace squall::lab
