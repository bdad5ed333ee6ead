#include "process/namespaces.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <span>

#include "process/local_socket.h"

namespace squall::process {
namespace {

bool put(const char* path, std::string_view text) {
  const Fd file(open(path, O_WRONLY));
  return write(file.get(), text.data(), text.size()) == std::ssize(text);
}

}  // namespace

bool Namespace::join() const {
  return (!user || setns(user.get(), 0) == 0) && setns(own.get(), 0) == 0;
}

std::optional<Namespace> make_namespace(NamespaceKind kind, const std::function<int()>& set_up) {
  const int flag = kind == NamespaceKind::mounts ? CLONE_NEWNS : CLONE_NEWNET;
  const auto* path = kind == NamespaceKind::mounts ? "/proc/self/ns/mnt" : "/proc/self/ns/net";
  const auto same_user = fmt::format("{0} {0} 1", geteuid());
  const auto same_group = fmt::format("{0} {0} 1", getegid());
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return std::nullopt;
  const Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t child = fork();
  if (child == 0) {
    const bool is_privileged = unshare(flag) == 0;
    const bool made =
        is_privileged ||
        (unshare(CLONE_NEWUSER | flag) == 0 && put("/proc/self/setgroups", "deny") &&
         put("/proc/self/uid_map", same_user) && put("/proc/self/gid_map", same_group));
    const std::array parts{made ? set_up() : -1, open(path, O_RDONLY),
                           open("/proc/self/ns/user", O_RDONLY)};
    if (parts[0] >= 0)
      send_packet(theirs.get(), "+", std::span(parts).first(is_privileged ? 2 : 3));
    _exit(0);
  }
  theirs.close();
  auto parts = receive_packet(ours.get(), 1).descriptors;
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (parts.empty()) return std::nullopt;
  parts.resize(3);
  return Namespace{std::move(parts[2]), std::move(parts[1]), std::move(parts[0])};
}

std::optional<Namespace> make_network() {
  return make_namespace(NamespaceKind::network, [] {
    const int any = socket(AF_INET, SOCK_DGRAM, 0);
    ifreq loopback{.ifr_ifrn = {"lo"}};
    loopback.ifr_flags = IFF_UP;
    return ioctl(any, SIOCSIFFLAGS, &loopback) == 0 ? any : -1;
  });
}

}  // namespace squall::process
