#include "capture/socket_supervisor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <ranges>

#include "base/limits.h"
#include "net/listener.h"

namespace squall::capture {
namespace {

using process::HeldCall;

constexpr int loopback_connect_ms = 1000;

// 0 where the process has gone, or may not be looked into.
std::uint64_t inode_at(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

std::uint64_t inode_of_socket_in(const HeldCall& call) {
  return inode_at(call.proc_path(fmt::format("fd/{}", call.int_argument(0))));
}

// The IP address that a call to bind() or connect() names.
std::optional<net::Endpoint> address_in(const HeldCall& call) {
  net::Endpoint named{.size = static_cast<socklen_t>(call.int_argument(2))};
  const bool is_read = named.size <= sizeof named.storage &&
                       call.read(call.argument(1), &named.storage, named.size) && call.is_waiting();
  const auto family = named.storage.ss_family;
  return is_read && (family == AF_INET || family == AF_INET6) ? std::optional(named) : std::nullopt;
}

// Returns the errno that connect() would have set, or 0.
int connect_to_loopback(int socket, sa_family_t family, std::uint16_t port) {
  const int off = 0;
  if (family == AF_INET6) setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  const auto to =
      net::resolve({family == AF_INET6 ? "::ffff:127.0.0.1" : "127.0.0.1", port}).endpoints.at(0);
  // The flags are shared with the agent, and squall must not block for long.
  const int flags = fcntl(socket, F_GETFL);
  fcntl(socket, F_SETFL, flags | O_NONBLOCK);
  int error = connect(socket, to.address(), to.size) == 0 ? 0 : errno;
  if (error == EINPROGRESS && (flags & O_NONBLOCK) == 0) {
    pollfd connected{socket, POLLOUT, 0};
    socklen_t size = sizeof error;
    error = ETIMEDOUT;
    if (poll(&connected, 1, loopback_connect_ms) == 1)
      getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  }
  fcntl(socket, F_SETFL, flags);
  return error;
}

}  // namespace

void SocketSupervisor::answer(HeldCall& call) {
  switch (call.number()) {
    case SYS_socket: return make_socket(call);
    case SYS_connect: return connect(call);
    case SYS_bind: return bind(call);
    case SYS_getpeername: return name_peer(call);
    // A copy of a server's socket would keep its port after the agent has closed it.
    default: take_copy(inode_of_socket_in(call));
  }
}

void SocketSupervisor::make_socket(HeldCall& call) {
  // A socket of squall's network would let a process out of a sandbox that has its own.
  static const auto own_network = inode_at("/proc/self/ns/net");
  const auto network = inode_at(call.proc_path("ns/net"));
  if (network == 0 || network != own_network || !call.shows_memory()) {
    if (call.is_waiting()) hooks_.missed();
    return;
  }
  const int type = call.int_argument(1);
  Fd made(socket(call.int_argument(0), type | SOCK_CLOEXEC, call.int_argument(2)));
  if (!made || !call.answer_with(made.get(), (type & SOCK_CLOEXEC) != 0)) return;
  const auto inode = inode_at(fmt::format("/proc/self/fd/{}", made.get()));
  // Nothing tells when the agent closes a socket that it never used.
  if (unconnected_.size() == limits::unconnected_sockets) unconnected_.pop_front();
  unconnected_.push_back({inode, std::move(made)});
}

Fd SocketSupervisor::take_copy(std::uint64_t inode) {
  const auto found = std::ranges::find(unconnected_, inode, &Unconnected::inode);
  if (found == unconnected_.end()) return {};
  auto socket = std::move(found->socket);
  unconnected_.erase(found);
  return socket;
}

void SocketSupervisor::bind(HeldCall& call) {
  const auto socket = take_copy(inode_of_socket_in(call));
  const auto asked_for = socket ? address_in(call) : std::nullopt;
  const auto port =
      asked_for ? hooks_.move_listener(net::address_of(*asked_for).port) : std::nullopt;
  if (!port) return;
  const auto at = net::resolve({net::address_of(*asked_for).host, *port}).endpoints.at(0);
  call.answer(::bind(socket.get(), at.address(), at.size) == 0 ? 0 : errno);
}

void SocketSupervisor::connect(HeldCall& call) {
  const auto inode = inode_of_socket_in(call);
  const auto socket = take_copy(inode);
  const auto address = socket ? address_in(call) : std::nullopt;
  if (!address) return;
  const auto& asked_for = *address;
  auto to = net::address_of(asked_for);
  if (constexpr std::string_view mapped = "::ffff:"; to.host.starts_with(mapped))
    to.host.erase(0, mapped.size());
  const auto port = hooks_.redirect(to);
  if (!port) return;
  const int result = connect_to_loopback(socket.get(), asked_for.storage.ss_family, *port);
  hooks_.redirected(net::local_address(socket.get()).port, to);
  if (peers_.size() == limits::captured_peers) peers_.pop_front();
  peers_.push_back({inode, asked_for});
  call.answer(result);
}

// A client may log its peer, or refuse one on loopback.
void SocketSupervisor::name_peer(HeldCall& call) const {
  const auto latest_first = peers_ | std::views::reverse;
  const auto peer = std::ranges::find(latest_first, inode_of_socket_in(call), &Peer::inode);
  if (peer == latest_first.end()) return;
  const auto& [storage, size] = peer->asked_for;
  socklen_t room = 0;
  if (!call.is_waiting() || !call.read(call.argument(2), &room, sizeof room) ||
      !call.write(call.argument(1), &storage, std::min(room, size)) ||
      !call.write(call.argument(2), &size, sizeof size))
    return;
  call.answer(0);
}

}  // namespace squall::capture
