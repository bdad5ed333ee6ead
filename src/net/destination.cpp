#include "net/destination.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/limits.h"

namespace squall::net {
namespace {

class Refresher {
 public:
  void add(const std::shared_ptr<Destination>& destination) {
    const std::lock_guard lock(mutex_);
    destinations_.push_back(destination);
  }

 private:
  void run(const std::stop_token& stop) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, stop, limits::dns_answer, [&] { return stop.stop_requested(); })) {
      std::erase_if(destinations_, [](const auto& weak) { return weak.expired(); });
      const auto current = destinations_;
      lock.unlock();
      for (const auto& weak : current)
        if (const auto destination = weak.lock(); destination && !stop.stop_requested())
          destination->refresh();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<std::weak_ptr<Destination>> destinations_;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

bool is_numeric(const std::string& host) {
  in6_addr ignored{};
  return inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

}  // namespace

Resolved resolve(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found))
    return {.failure = std::string("the name cannot be resolved: ") + gai_strerror(error)};
  Resolved resolved;
  for (const bool ipv4 : {true, false}) {
    for (const auto* entry = found; entry != nullptr; entry = entry->ai_next) {
      if ((entry->ai_family == AF_INET) != ipv4) continue;
      auto& endpoint = resolved.endpoints.emplace_back();
      std::memcpy(&endpoint.storage, entry->ai_addr, entry->ai_addrlen);
      endpoint.size = entry->ai_addrlen;
    }
  }
  freeaddrinfo(found);
  return resolved;
}

std::shared_ptr<Destination> Destination::to(const Url& url, const std::string& ca,
                                             const std::optional<plan::Certificate>& client_cert) {
  return resolved_for(url, url.tls() ? client_context(ca, client_cert) : nullptr);
}

std::shared_ptr<Destination> Destination::peer(const Address& address) const {
  auto url = url_;
  url.address = address;
  return resolved_for(url, tls_);
}

std::shared_ptr<Destination> Destination::resolved_for(const Url& url, TlsContext tls) {
  auto destination = std::make_shared<Destination>();
  destination->url_ = url;
  destination->tls_ = std::move(tls);
  destination->refresh();
  if (!is_numeric(url.address.host)) {
    static Refresher refresher;
    refresher.add(destination);
  }
  return destination;
}

std::shared_ptr<Destination> Destination::through(const Address& way) const {
  auto destination = std::make_shared<Destination>();
  destination->url_ = url_;
  destination->tls_ = tls_;
  destination->resolved_ = std::make_shared<const Resolved>(resolve(way));
  return destination;
}

std::shared_ptr<const Resolved> Destination::resolved() const {
  const std::lock_guard lock(mutex_);
  return resolved_;
}

void Destination::refresh() {
  auto fresh = std::make_shared<const Resolved>(resolve(url_.address));
  const std::lock_guard lock(mutex_);
  if (resolved_ && fresh->endpoints.empty()) return;
  const auto stays = [&](const Endpoint& old) {
    return std::ranges::any_of(fresh->endpoints, [&](const Endpoint& now) {
      return std::memcmp(old.address(), now.address(), old.size) == 0;
    });
  };
  if (resolved_ && !std::ranges::all_of(resolved_->endpoints, stays)) ++generation_;
  resolved_ = std::move(fresh);
}

}  // namespace squall::net
