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

// Blocks.
Resolved resolve(const Address& address);

// Where connections go. A name is looked up here and then in the background, never on an I/O
// thread; if a later look-up fails, the last answer stands.
class Destination {
 public:
  static std::shared_ptr<Destination> to(const Url& url, const std::string& ca = "");
  // The same host, verified in the same way, but dialled at a numeric address that leads there.
  std::shared_ptr<Destination> through(const Address& way) const;

  const Url& url() const { return url_; }
  ssl_ctx_st* tls() const { return tls_.get(); }
  std::shared_ptr<const Resolved> resolved() const;
  void refresh();
  // Goes up when an address leaves the answer, so that connections to it are not used again.
  std::uint32_t generation() const { return generation_.load(std::memory_order_relaxed); }
  // Until then it is taken to lack HTTP/2, and is not asked again.
  mutable std::atomic<Duration> lacks_http2_until{};

 private:
  Url url_;
  TlsContext tls_;
  std::atomic<std::uint32_t> generation_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const Resolved> resolved_;
};

}  // namespace squall::net
