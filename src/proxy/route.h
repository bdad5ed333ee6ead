#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "plan/plan.h"
#include "proxy/destination.h"
#include "wire/call.h"

namespace squall::proxy {

// One dependency as the proxy serves it. Threads share it, and change only the counters.
struct Route {
  // Throws UsageError for a certificate that cannot be used.
  Route(const plan::Dependency& served, const Address& listening);

  plan::Dependency dependency;
  wire::Dialect dialect;
  std::shared_ptr<const Destination> destination;
  TlsContext listener_tls;
  std::string host;  // the upstream's Host field
  Url url;           // what the agent is given: the upstream's URL, at squall's address

  struct Counters {
    std::atomic<std::uint64_t> calls;
    std::atomic<std::uint64_t> malformed;
    std::atomic<std::uint64_t> unreachable;
    std::atomic<std::int64_t> connections;
  };
  mutable Counters counters{};
};

}  // namespace squall::proxy
