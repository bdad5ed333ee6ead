#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "blast/health.h"
#include "plan/plan.h"
#include "proxy/destination.h"
#include "wire/call.h"

namespace squall::proxy {

struct Counters {
  std::atomic<std::uint64_t> calls;
  std::atomic<std::uint64_t> malformed;
  std::atomic<std::uint64_t> unreachable;
  std::atomic<std::int64_t> connections;

  // Of HTTP requests that are not a treated task's.
  std::array<std::atomic<std::uint64_t>, blast::Health::buckets> waits;
  std::atomic<std::uint64_t> waited_us;
  std::atomic<std::uint64_t> errors;
  // A request that has waited this long is counted at once, since its reply may never come.
  std::atomic<Duration> slow_after = Duration::max();

  void count(Duration wait, bool failed);
  blast::Health health() const;
};

// One dependency as the proxy serves it. Threads share it, and change only the counters.
struct Route {
  // Throws UsageError for a certificate that cannot be used.
  Route(const plan::Dependency& served, const Address& listening,
        std::shared_ptr<Counters> counters = std::make_shared<Counters>());

  plan::Dependency dependency;
  wire::Dialect dialect;
  std::shared_ptr<const Destination> destination;
  TlsContext listener_tls;
  std::string host;  // the upstream's Host field
  Url url;           // what the agent is given: the upstream's URL, at squall's address

  bool moves_token_endpoint = false;   // in OAuth discovery documents
  std::shared_ptr<Counters> counters;  // they outlast a reload
};

}  // namespace squall::proxy
