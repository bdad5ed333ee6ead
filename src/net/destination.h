#pragma once

#include <sys/socket.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/url.h"
#include "net/tls.h"

namespace squall::net {

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

struct Resolved {
  std::vector<Endpoint> endpoints;  // IPv4 first
  std::string failure;
};

// Blocks for as long as DNS takes.
Resolved resolve(const Address& address);

// An upstream's URL, addresses and TLS settings. Its name is resolved by to() and then refreshed in
// the background, never on an I/O thread. If a refresh fails, the old addresses are kept.
class Destination {
 public:
  static std::shared_ptr<Destination> to(
      const Url& url, const std::string& ca = "",
      const std::optional<plan::Certificate>& client_cert = std::nullopt);
  // The same host, verified in the same way, but dialled at another numeric address, such as a
  // tunnel's.
  std::shared_ptr<Destination> through(const Address& way) const;
  // Another server of the same cluster, verified against the same roots. It blocks, as to() does.
  std::shared_ptr<Destination> peer(const Address& address) const;

  const Url& url() const { return url_; }
  ssl_ctx_st* tls() const { return tls_.get(); }
  std::shared_ptr<const Resolved> resolved() const;
  void refresh();
  // Increases when DNS drops an address, so that pools stop reusing older connections.
  std::uint32_t generation() const { return generation_.load(std::memory_order_relaxed); }
  // Until this time the upstream is assumed to lack HTTP/2, so HTTP/2 is not offered to it.
  mutable std::atomic<Duration> lacks_http2_until{};

 private:
  static std::shared_ptr<Destination> resolved_for(const Url& url, TlsContext tls);

  Url url_;
  TlsContext tls_;
  std::atomic<std::uint32_t> generation_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const Resolved> resolved_;
};

}  // namespace squall::net
