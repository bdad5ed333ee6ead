#include "process/call_filter.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "process/file_calls.h"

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

constexpr sock_filter hold{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_USER_NOTIF};
constexpr sock_filter allow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};

constexpr sock_filter load_argument(int index) {
  return load(offsetof(seccomp_data, args) + sizeof(std::uint64_t) * static_cast<unsigned>(index));
}

// `decision` ends in `hold` or `allow`, whichever way it goes.
void add_rule(CallFilter& filter, long call, const CallFilter& decision = {hold}) {
  filter.push_back(
      skip_if(static_cast<std::uint32_t>(call), 0, static_cast<std::uint8_t>(decision.size())));
  filter.insert(filter.end(), decision.begin(), decision.end());
}

void add_socket_rules(CallFilter& filter) {
  constexpr std::uint32_t without_flags = ~std::uint32_t{SOCK_NONBLOCK | SOCK_CLOEXEC};
  for (const long call : {SYS_connect, SYS_bind, SYS_listen, SYS_getpeername})
    add_rule(filter, call);
  add_rule(filter, SYS_socket,
           {load_argument(0),
            skip_if(AF_INET, 1, 0),
            skip_if(AF_INET6, 0, 4),
            load_argument(1),
            {BPF_ALU | BPF_AND | BPF_K, 0, 0, without_flags},
            skip_if(SOCK_STREAM, 0, 1),
            hold,
            allow});
}

int error_of_a_trial() {
  if (own_architecture == 0) return ENOSYS;
  const auto filter = filter_for({.sockets = true});
  const pid_t child = fork();
  if (child < 0) return errno;
  if (child == 0) _exit(apply_filter(filter) < 0 ? errno : 0);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

}  // namespace

CallFilter filter_for(const HeldCalls& calls) {
  CallFilter filter{load(offsetof(seccomp_data, arch)), skip_if(own_architecture, 1, 0), allow,
                    load(offsetof(seccomp_data, nr))};
  if (calls.sockets) add_socket_rules(filter);
  if (calls.programs) add_rule(filter, SYS_execve);
  for (const auto& call : file_calls()) {
    if (call.flags >= 0 && (calls.file_opens || calls.file_changes))
      add_rule(filter, call.number,
               {load_argument(call.flags),
                {BPF_JMP | BPF_JSET | BPF_K, 0, 1, O_WRONLY | O_RDWR | O_CREAT | O_TRUNC},
                hold,
                allow});
    else if (calls.file_changes)
      add_rule(filter, call.number);
  }
  filter.push_back(allow);
  return filter;
}

int apply_filter(const CallFilter& filter) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()),
                           const_cast<sock_filter*>(filter.data())};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  // Without the second flag, a runtime's own signals would cancel a call that is being answered.
  return static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
              SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program));
}

std::optional<std::string> why_calls_cannot_be_filtered() {
  static const int error = error_of_a_trial();
  if (error == 0) return std::nullopt;
  if (error == EBUSY)
    return "another program already supervises this one through seccomp, as WSL2 may";
  if (error == EINVAL) return "it takes Linux 5.19 or later";
  return "seccomp is not available: " + system_reason(error);
}

}  // namespace squall::process
