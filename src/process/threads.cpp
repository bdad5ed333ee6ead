#include "process/threads.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"
#include "process/proc.h"

namespace squall::process {
namespace {

// A system call that blocks, and how it says that it has no time limit.
struct Blocking {
  enum class Unlimited { always, if_null, if_negative };
  long number = 0;
  Unlimited unlimited = Unlimited::always;
  std::size_t argument = 0;
};

using enum Blocking::Unlimited;
constexpr auto blocking_calls = std::to_array<Blocking>({
    {SYS_futex, if_null, 3},
    {SYS_epoll_pwait, if_negative, 3},
    {SYS_epoll_pwait2, if_null, 3},
    {SYS_ppoll, if_null, 2},
    {SYS_pselect6, if_null, 4},
    {SYS_rt_sigtimedwait, if_null, 2},
    {SYS_rt_sigsuspend},
    {SYS_wait4},
    {SYS_waitid},
    {SYS_read},
    {SYS_readv},
    {SYS_recvfrom},
    {SYS_recvmsg},
    {SYS_accept},
    {SYS_accept4},
#ifdef SYS_poll
    {SYS_poll, if_negative, 2},
    {SYS_epoll_wait, if_negative, 3},
    {SYS_select, if_null, 4},
    {SYS_pause},
#endif
});

std::string text_about(const Thread& thread, std::string_view file) {
  return proc_text(fmt::format("/proc/{}/task/{}/{}", thread.process, thread.id, file));
}

// Of the line "NAME:\tVALUE".
std::string_view status_field(std::string_view status, std::string_view name) {
  const auto at = status.find(name);
  return at == npos ? "" : status.substr(at + name.size());
}

bool has_ended(std::string_view status) {
  return status.empty() || status_field(status, "\nState:\t").starts_with('Z');
}

}  // namespace

std::optional<std::vector<Thread>> threads_under(const std::vector<pid_t>& ancestors) {
  static const bool lists_children = access("/proc/thread-self/children", R_OK) == 0;
  if (!lists_children) return std::nullopt;
  std::vector<Thread> threads;
  auto processes = ancestors;
  for (std::size_t i = 0; i < processes.size(); ++i) {
    for (const auto& name : proc_entries(fmt::format("/proc/{}/task", processes[i]))) {
      threads.push_back({processes[i], parse_number<pid_t>(name).value_or(0)});
      const auto children = text_about(threads.back(), "children");
      for (const auto child : split(children, ' '))
        if (const auto id = parse_number<pid_t>(child)) processes.push_back(*id);
    }
  }
  return threads;
}

std::optional<std::uint64_t> runs_before_sleep(const Thread& thread) {
  const auto status = text_about(thread, "status");
  if (has_ended(status)) return 0;
  if (!status_field(status, "\nState:\t").starts_with('S')) return std::nullopt;
  const auto count = [&](std::string_view name) {
    return std::strtoull(std::string(status_field(status, name).substr(0, 20)).c_str(), nullptr,
                         10);
  };
  return count("\nvoluntary_ctxt_switches:\t") + count("\nnonvoluntary_ctxt_switches:\t");
}

bool waits_without_limit(const Thread& thread) {
  // "NUMBER 0xARGUMENT …"
  const auto call = text_about(thread, "syscall");
  const auto words = split(call, ' ');
  const auto number = words.size() > 6 ? parse_number<long>(words[0]) : std::nullopt;
  const auto* const known = std::ranges::find(blocking_calls, number, &Blocking::number);
  if (known == blocking_calls.end()) return false;
  const auto limit = std::strtoull(std::string(words[known->argument + 1]).c_str(), nullptr, 16);
  return known->unlimited == always ||
         (known->unlimited == if_null ? limit == 0 : static_cast<std::int32_t>(limit) < 0);
}

}  // namespace squall::process
