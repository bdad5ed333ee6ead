#include "process/exec_call.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <climits>

#include "base/error.h"
#include "base/limits.h"
#include "process/proc.h"
#include "process/stand_in.h"

namespace squall::process {
namespace {

// The kernel's own ERESTARTNOINTR: it makes the call again, with whatever the registers then hold.
constexpr int start_over = 513;
// Code may use this much below its stack pointer.
constexpr std::size_t red_zone = 128;

#if defined(__aarch64__)
auto& first_argument(user_regs_struct& registers) { return registers.regs[0]; }
auto stack_pointer(const user_regs_struct& registers) { return registers.sp; }
#else
auto& first_argument(user_regs_struct& registers) { return registers.rdi; }
auto stack_pointer(const user_regs_struct& registers) { return registers.rsp; }
#endif

bool is_program(const HeldCall& call, const std::string& path) {
  struct stat file{};
  // What /proc/self names is another thing to squall.
  return path.starts_with("/proc/self/") ||
         (stat(call.proc_path((path.starts_with('/') ? "root" : "cwd/") + path).c_str(), &file) ==
              0 &&
          S_ISREG(file.st_mode) && (file.st_mode & 0111) != 0);
}

// False if it was killed meanwhile.
bool has_stopped(pid_t thread, int& signal) {
  siginfo_t change{};
  while (waitid(P_PID, static_cast<id_t>(thread), &change, WSTOPPED | WEXITED | __WALL) != 0)
    if (errno != EINTR) return false;
  // The stop that squall asked for has an event's number beside its signal.
  signal = change.si_status > UCHAR_MAX ? 0 : change.si_status;
  return change.si_code == CLD_TRAPPED;
}

}  // namespace

std::optional<Exec> exec_of(const HeldCall& call) {
  auto program = call.text_at(call.argument(0), PATH_MAX);
  if (!program || StandIns::is_one(*program) || !is_program(call, *program)) return std::nullopt;
  Exec exec{std::move(*program)};
  std::size_t room = limits::command_bytes;
  std::uint64_t address = 0;
  for (auto next = call.argument(1);
       room > 0 && call.read(next, &address, sizeof address) && address != 0;
       next += sizeof address) {
    exec.arguments.push_back(call.text_at(address, room).value_or(""));
    room -= std::min(room, exec.arguments.back().size() + 1);
  }
  return call.is_waiting() && !exec.arguments.empty() ? std::optional(exec) : std::nullopt;
}

bool is_the_agent_or_a_stand_in(const HeldCall& call) {
  return runs_squall(call.thread()) || runs_squall(parent_of_process(call.thread()));
}

bool has_own_pipes(const HeldCall& call) {
  const pid_t parent = parent_of_process(call.thread());
  for (const auto* fd : {"fd/0", "fd/1"}) {
    const auto own = proc_link(call.proc_path(fd));
    if ((!own.starts_with("pipe:") && !own.starts_with("socket:")) ||
        own == proc_link(fmt::format("/proc/{}/{}", parent, fd)))
      return false;
  }
  return true;
}

// A filter cannot change a call, so the caller is traced for the moment that this takes.
std::optional<std::string> divert(HeldCall& call, const std::string& program) {
  const pid_t thread = call.thread();
  if (!is_program(call, program)) return "the command runs in a sandbox that hides squall";
  if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0)
    return "this machine does not allow ptrace: " + system_reason();
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  call.answer(start_over);
  int signal = 0;
  if (!has_stopped(thread, signal)) return std::nullopt;
  user_regs_struct registers{};
  iovec all{&registers, sizeof registers};
  bool changed = ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all) == 0;
  first_argument(registers) = stack_pointer(registers) - red_zone - program.size() - 1;
  changed = changed && call.write(first_argument(registers), program.c_str(), program.size() + 1) &&
            ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &all) == 0;
  ptrace(PTRACE_DETACH, thread, nullptr, static_cast<long>(signal));
  if (changed) return std::nullopt;
  return "the command's process cannot be changed";
}

}  // namespace squall::process
