#include "capture/socket_supervisor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <ranges>

#include "base/limits.h"
#include "net/listener.h"

namespace squall::capture {
namespace {

constexpr int loopback_connect_ms = 1000;

// 0 where the process has gone, or may not be looked into.
std::uint64_t inode_at(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

int argument(const seccomp_notif& call, std::size_t index) {
  return static_cast<int>(call.data.args[index]);
}

std::uint64_t inode_of_socket_in(const seccomp_notif& call) {
  return inode_at(fmt::format("/proc/{}/fd/{}", call.pid, argument(call, 0)));
}

class Memory {
 public:
  explicit Memory(const seccomp_notif& call)
      : file_(open(fmt::format("/proc/{}/mem", call.pid).c_str(), O_RDWR | O_CLOEXEC)) {}

  explicit operator bool() const { return static_cast<bool>(file_); }
  bool read(std::uint64_t from, void* to, std::size_t size) const {
    return pread(file_.get(), to, size, static_cast<off_t>(from)) == static_cast<ssize_t>(size);
  }
  bool write(std::uint64_t to, const void* from, std::size_t size) const {
    return pwrite(file_.get(), from, size, static_cast<off_t>(to)) == static_cast<ssize_t>(size);
  }

 private:
  Fd file_;
};

// Returns what connect() would have, or minus its errno.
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
  return -error;
}

}  // namespace

SocketSupervisor::SocketSupervisor(net::Loop& loop, Fd listener, const Hooks& hooks)
    : listener_(std::move(listener)),
      hooks_(hooks),
      watch_(loop, listener_.get(), [this] { on_call(); }) {}

void SocketSupervisor::on_call() {
  // Receiving would block if the caller has been killed or interrupted since it woke the loop.
  pollfd state{listener_.get(), POLLIN, 0};
  poll(&state, 1, 0);
  if ((state.revents & POLLIN) == 0) {
    finished_ = (state.revents & POLLHUP) != 0;
    if (finished_) watch_.stop();
    return;
  }
  seccomp_notif call{};
  if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
  switch (call.data.nr) {
    case SYS_socket:
      if (!make_socket(call)) answer(call, std::nullopt);
      return;
    case SYS_connect: return answer(call, connect(call));
    case SYS_getpeername: return answer(call, name_peer(call));
    default:
      // A copy of a server's socket would keep its port after the agent has closed it.
      take_copy(inode_of_socket_in(call));
      return answer(call, std::nullopt);
  }
}

void SocketSupervisor::answer(const seccomp_notif& call, Result result) const {
  seccomp_notif_resp response{
      .id = call.id,
      .error = result.value_or(0),
      .flags = result ? 0U : static_cast<std::uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE)};
  ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// If it is not, its process id may by now be another's.
bool SocketSupervisor::is_waiting(const seccomp_notif& call) const {
  return ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0;
}

// Returns whether the call has been answered.
bool SocketSupervisor::make_socket(const seccomp_notif& call) {
  // A socket of squall's network would let a process out of a sandbox that has its own.
  static const auto own_network = inode_at("/proc/self/ns/net");
  const auto network = inode_at(fmt::format("/proc/{}/ns/net", call.pid));
  if (network == 0 || network != own_network || !Memory(call)) {
    if (is_waiting(call)) hooks_.missed();
    return false;
  }
  const int type = argument(call, 1);
  Fd made(socket(argument(call, 0), type | SOCK_CLOEXEC, argument(call, 2)));
  seccomp_notif_addfd given{.id = call.id,
                            .flags = SECCOMP_ADDFD_FLAG_SEND,
                            .srcfd = static_cast<std::uint32_t>(made.get()),
                            .newfd_flags = (type & SOCK_CLOEXEC) != 0 ? O_CLOEXEC : 0U};
  if (!made || ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &given) < 0) return false;
  const auto inode = inode_at(fmt::format("/proc/self/fd/{}", made.get()));
  // Nothing tells when the agent closes a socket that it never used.
  if (unconnected_.size() == limits::unconnected_sockets) unconnected_.pop_front();
  unconnected_.push_back({inode, std::move(made)});
  return true;
}

Fd SocketSupervisor::take_copy(std::uint64_t inode) {
  const auto found = std::ranges::find(unconnected_, inode, &Unconnected::inode);
  if (found == unconnected_.end()) return {};
  auto socket = std::move(found->socket);
  unconnected_.erase(found);
  return socket;
}

SocketSupervisor::Result SocketSupervisor::connect(const seccomp_notif& call) {
  const auto inode = inode_of_socket_in(call);
  const auto socket = take_copy(inode);
  net::Endpoint asked_for{.size = static_cast<socklen_t>(argument(call, 2))};
  if (!socket || asked_for.size > sizeof asked_for.storage ||
      !Memory(call).read(call.data.args[1], &asked_for.storage, asked_for.size) ||
      !is_waiting(call))
    return std::nullopt;
  const auto family = asked_for.storage.ss_family;
  if (family != AF_INET && family != AF_INET6) return std::nullopt;
  auto to = net::address_of(asked_for);
  if (constexpr std::string_view mapped = "::ffff:"; to.host.starts_with(mapped))
    to.host.erase(0, mapped.size());
  const auto port = hooks_.redirect(to);
  if (!port) return std::nullopt;
  const int result = connect_to_loopback(socket.get(), family, *port);
  hooks_.redirected(net::local_address(socket.get()).port, to);
  if (peers_.size() == limits::captured_peers) peers_.pop_front();
  peers_.push_back({inode, asked_for});
  return result;
}

// A client may log its peer, or refuse one on loopback.
SocketSupervisor::Result SocketSupervisor::name_peer(const seccomp_notif& call) const {
  const auto latest_first = peers_ | std::views::reverse;
  const auto peer = std::ranges::find(latest_first, inode_of_socket_in(call), &Peer::inode);
  if (peer == latest_first.end()) return std::nullopt;
  const auto& [storage, size] = peer->asked_for;
  const Memory memory(call);
  socklen_t room = 0;
  if (!is_waiting(call) || !memory.read(call.data.args[2], &room, sizeof room) ||
      !memory.write(call.data.args[1], &storage, std::min(room, size)) ||
      !memory.write(call.data.args[2], &size, sizeof size))
    return std::nullopt;
  return 0;
}

}  // namespace squall::capture
