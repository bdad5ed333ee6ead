#include "net/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>

#include "base/error.h"
#include "net/destination.h"

namespace squall::net {
namespace {

[[noreturn]] void fail(const Address& address, const std::string& purpose, const std::string& why) {
  throw RunError("cannot listen on {} for {}: {}", address.text(), purpose, why);
}

std::string bind_failure() {
  if (errno == EADDRINUSE)
    return "the port is already in use. Stop the program that has it, or choose another port.";
  return system_reason() + ". Choose another address.";
}

}  // namespace

Fd reserve(const Address& address, const std::string& purpose) {
  const auto resolved = resolve(address);
  if (resolved.endpoints.empty()) fail(address, purpose, resolved.failure);
  const auto& endpoint = resolved.endpoints.front();
  Fd bound(socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  // Accepted sockets inherit the last two.
  setsockopt(bound.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(bound.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(bound.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  if (!bound || bind(bound.get(), endpoint.address(), endpoint.size) != 0)
    fail(address, purpose, bind_failure());
  return bound;
}

Fd listen_on(const Address& address, const std::string& purpose) {
  auto bound = reserve(address, purpose);
  if (listen(bound.get(), 65535) != 0) fail(address, purpose, bind_failure());
  return bound;
}

Address local_address(int socket) {
  Endpoint endpoint;
  getsockname(socket, reinterpret_cast<sockaddr*>(&endpoint.storage), &endpoint.size);
  return address_of(endpoint);
}

Address address_of(const Endpoint& endpoint) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getnameinfo(endpoint.address(), endpoint.size, host.data(), host.size(), port.data(),
                  port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return {};
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

Listener::Listener(Loop& loop, Fd socket, std::function<void(Fd)> accepted,
                   std::function<bool()> has_room)
    : loop_(loop),
      socket_(std::move(socket)),
      accepted_(std::move(accepted)),
      has_room_(std::move(has_room)),
      resume_(loop,
              [this] { watch_.emplace(loop_, socket_.get(), [this] { accept_waiting(); }); }) {
  resume_.at(0us);
}

void Listener::accept_waiting(int most) {
  for (int taken = 0; taken < most; ++taken) {
    const bool room = !has_room_ || has_room_();
    Fd client(room ? accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1);
    if (client) {
      accepted_(std::move(client));
      continue;
    }
    if (room && (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR)) return;
    if (watch_) watch_->stop();
    resume_.after(20ms);
    return;
  }
}

}  // namespace squall::net
