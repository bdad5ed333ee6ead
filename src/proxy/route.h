#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "blast/health.h"
#include "plan/plan.h"
#include "proxy/destination.h"
#include "wire/discovery.h"
#include "wire/refusal.h"

namespace squall::proxy {

struct Counters {
  std::atomic<std::uint64_t> calls;
  std::atomic<std::uint64_t> malformed;
  std::atomic<std::uint64_t> unreachable;
  std::atomic<std::uint64_t> opaque;  // looked at, and not understood by the dialect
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

// Stands between the proxy and a model whose replies are recorded.
struct Replayer {
  // Nothing where the request is to go to the upstream.
  std::function<std::optional<wire::HttpReply>(const wire::Request&)> reply_to;
  std::function<void(const wire::Request&, const wire::Reply&)> record;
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

  std::optional<wire::Relocation> relocation;  // of the URLs in OAuth's discovery
  std::optional<Replayer> replayer;
  std::shared_ptr<Counters> counters;  // they outlast a reload
};

// What the agent is given for a dependency that squall serves at that address.
Url url_at(const plan::Dependency& dependency, const Address& listening);

inline bool takes_part_in_oauth(const plan::Dependency& dependency) {
  return dependency.protocol == plan::Protocol::mcp || dependency.protocol == plan::Protocol::oauth;
}

// Each MCP and OAuth server with squall's address for it; a client that reaches one through its
// proxy variables needs no other address.
wire::Relocation relocation_of(const std::vector<std::pair<plan::Dependency, Address>>& served);

}  // namespace squall::proxy
