#include "process/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/time.h"
#include "process/local_socket.h"

// This runs in a fork of a program that may have threads, so it takes no lock and allocates
// nothing.
namespace squall::process {
namespace {

constexpr int socket_fd = 3;

void send_report(const KeeperReport& report) {
  send(socket_fd, &report, sizeof report, MSG_NOSIGNAL);
}

[[noreturn]] void fail_to_start() {
  send_report({.start_errno = errno});
  _exit(127);
}

[[noreturn]] void become_program(const Launch& launch) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGPIPE, SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (!launch.filter.empty()) {
    const std::array listener{apply_filter(launch.filter)};
    if (listener[0] < 0 || !send_packet(socket_fd, "+", listener)) fail_to_start();
  }
  // The program is looked up in its own PATH, not squall's.
  environ = const_cast<char**>(launch.env);
  if (chdir(launch.folder) == 0) execvp(launch.arguments[0], launch.arguments);
  fail_to_start();
}

pid_t parent_of(int proc, const char* pid) {
  const int folder = openat(proc, pid, O_RDONLY | O_DIRECTORY);
  const int file = openat(folder, "stat", O_RDONLY);
  std::array<char, 512> text{};
  const bool got = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  close(folder);
  // "PID (NAME) STATE PARENT …", where the name may hold anything.
  const char* name_end = got ? std::strrchr(text.data(), ')') : nullptr;
  return name_end == nullptr ? 0 : static_cast<pid_t>(std::strtol(name_end + 4, nullptr, 10));
}

// Kills descendants that left the process group. The keeper adopts them when their parents die.
void kill_adopted() {
  const int proc = open("/proc", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 8192> entries{};
  for (ssize_t size = 0; (size = getdents64(proc, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
      if (pid > 0 && parent_of(proc, entry->d_name) == getpid()) kill(pid, SIGKILL);
      at += entry->d_reclen;
    }
  }
  close(proc);
}

// Returns whether any child is left.
bool reap(int signals, pid_t program) {
  signalfd_siginfo ignored{};
  while (read(signals, &ignored, sizeof ignored) > 0) {
  }
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
    if (pid == program) send_report({.wait_status = status});
  return pid == 0;
}

void await_child(int signals) {
  pollfd wanted{signals, POLLIN, 0};
  poll(&wanted, 1, 10);
}

}  // namespace

void keep(const Launch& launch) {
  // A new session and name keep this process safe from a Ctrl-C or a `pkill squall` that is meant
  // for squall.
  setsid();
  prctl(PR_SET_NAME, "sq-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  signal(SIGCHLD, SIG_DFL);

  int start_error = 0;
  for (const int joined : launch.namespaces)
    if (joined >= 0 && setns(joined, 0) != 0) start_error = errno;

  std::array<int, 4> kept{launch.input, launch.output, launch.errors, launch.socket};
  for (auto& fd : kept) fd = fd <= socket_fd ? fcntl(fd, F_DUPFD, socket_fd + 1) : fd;
  for (std::size_t i = 0; i < kept.size(); ++i) dup2(kept[i], static_cast<int>(i));
  fcntl(socket_fd, F_SETFD, FD_CLOEXEC);
  closefrom(socket_fd + 1);

  const pid_t program = start_error == 0 ? fork() : -1;
  if (program == 0) become_program(launch);
  if (program < 0) {
    send_report({.start_errno = start_error == 0 ? errno : start_error});
    _exit(1);
  }
  setpgid(program, program);
  for (int fd = 0; fd < socket_fd; ++fd) close(fd);

  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  const int signals = signalfd(-1, &child, SFD_NONBLOCK);
  std::array<pollfd, 2> wanted{{{socket_fd, POLLIN, 0}, {signals, POLLIN, 0}}};
  while (wanted[0].revents == 0) {
    poll(wanted.data(), wanted.size(), -1);
    if (!reap(signals, program)) _exit(0);
  }

  GraceMilliseconds grace = 0;
  if (recv(socket_fd, &grace, sizeof grace, 0) == sizeof grace && grace > 0) {
    kill(-program, SIGTERM);
    const auto until = monotonic_now() + std::chrono::milliseconds(grace);
    while (reap(signals, program) && kill(-program, 0) == 0 && monotonic_now() < until)
      await_child(signals);
  }
  if (reap(signals, program)) kill(-program, SIGKILL);
  for (bool first = true; reap(signals, program); first = false) {
    if (!first) kill_adopted();
    await_child(signals);
  }
  _exit(0);
}

}  // namespace squall::process
