#pragma once

#include "lab/trust.h"
#include "proxy/switchboard.h"

namespace squall::lab {

// A forward proxy for one run, and what an agent needs in order to use it.
struct Interception {
  // Throws UsageError for the user's own proxy, and RunError.
  Interception(proxy::Loop& loop, const Surroundings& surroundings, proxy::Switchboard::Serve serve)
      : onward(own_proxies(surroundings)),
        board(loop, onward, std::move(serve)),
        trust(board.root(), surroundings) {}

  plan::Pairs variables(const std::vector<Address>& opened,
                        const std::vector<Address>& doors) const {
    auto all = proxy_variables(board.address(), onward.exempt, opened, doors);
    std::ranges::copy(trust.variables(), std::back_inserter(all));
    return all;
  }

  proxy::Onward onward;
  proxy::Switchboard board;
  Trust trust;
};

}  // namespace squall::lab
