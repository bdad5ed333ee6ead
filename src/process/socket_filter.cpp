#include "process/socket_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "base/error.h"

namespace squall::process {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t own_architecture = 0;
#endif

constexpr sock_filter load(std::size_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
}

// Skips `then` instructions if the loaded word has that value, and `otherwise` if not.
constexpr sock_filter skip_if(std::uint32_t value, std::uint8_t then, std::uint8_t otherwise) {
  return {BPF_JMP | BPF_JEQ | BPF_K, then, otherwise, value};
}

int error_of_a_trial() {
  if (own_architecture == 0) return ENOSYS;
  const pid_t child = fork();
  if (child < 0) return errno;
  if (child == 0) _exit(filter_sockets() < 0 ? errno : 0);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

}  // namespace

int filter_sockets() {
  constexpr std::uint32_t without_flags = ~std::uint32_t{SOCK_NONBLOCK | SOCK_CLOEXEC};
  auto program = std::to_array<sock_filter>({
      load(offsetof(seccomp_data, arch)),
      skip_if(own_architecture, 0, 13),
      load(offsetof(seccomp_data, nr)),
      skip_if(SYS_connect, 10, 0),
      skip_if(SYS_bind, 9, 0),
      skip_if(SYS_listen, 8, 0),
      skip_if(SYS_getpeername, 7, 0),
      skip_if(SYS_socket, 0, 7),
      load(offsetof(seccomp_data, args[0])),
      skip_if(AF_INET, 1, 0),
      skip_if(AF_INET6, 0, 4),
      load(offsetof(seccomp_data, args[1])),
      {BPF_ALU | BPF_AND | BPF_K, 0, 0, without_flags},
      skip_if(SOCK_STREAM, 0, 1),
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_USER_NOTIF},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
  });
  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  // Without the second flag, a runtime's own signals would cancel a call that is being answered.
  return static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
              SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &filter));
}

std::optional<std::string> why_sockets_cannot_be_filtered() {
  static const int error = error_of_a_trial();
  if (error == 0) return std::nullopt;
  if (error == EBUSY)
    return "another program already supervises this one through seccomp, as WSL2 may";
  if (error == EINVAL) return "it takes Linux 5.19 or later";
  return "seccomp is not available: " + system_reason(error);
}

}  // namespace squall::process
