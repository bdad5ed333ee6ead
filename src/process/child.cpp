#include "process/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <cstring>

#include "base/environment.h"
#include "base/error.h"
#include "base/map_to.h"
#include "base/text.h"
#include "process/keeper.h"
#include "process/local_socket.h"

namespace squall::process {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw RunError("cannot start a process: " + system_reason());
}

struct Pipe {
  Fd read;
  Fd write;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

// The input is written in full before the program starts, so a program that never reads it cannot
// block squall.
Fd input_of(const std::string& text) {
  const auto size = static_cast<ssize_t>(text.size());
  if (size <= PIPE_BUF) {
    auto pipe = make_pipe();
    require(write(pipe.write.get(), text.data(), text.size()) == size);
    return std::move(pipe.read);
  }
  Fd file(memfd_create("payload", MFD_CLOEXEC));
  require(file && pwrite(file.get(), text.data(), text.size(), 0) == size);
  return file;
}

std::vector<std::string> environment_of(const Spec& spec) {
  auto variables = environment_variables();
  // These are squall's own, and would let an agent arm a gateway or write to the record.
  for (const char* name : {"SQUALL_TOKEN", "SQUALL_ADMIN_TOKEN"}) variables.erase(name);
  variables["PWD"] = spec.folder;
  for (const auto& [name, value] : spec.env) variables[name] = value;
  return map_to<std::string>(variables,
                             [](const auto& entry) { return entry.first + "=" + entry.second; });
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string Status::text() const {
  if (!not_started.empty()) return not_started;
  if (signal == 0) return fmt::format("exited with status {}", code);
  const char* name = sigabbrev_np(signal);
  return fmt::format("was killed by SIG{}", name == nullptr ? std::to_string(signal) : name);
}

Child::Child(const Spec& spec) : program_(spec.arguments.at(0)) {
  auto arguments = spec.arguments;
  auto variables = environment_of(spec);
  const auto argv = pointers_to(arguments);
  const auto envp = pointers_to(variables);
  const auto input = input_of(spec.input);
  auto output = make_pipe();
  auto errors = spec.separate_errors ? make_pipe() : Pipe{};
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0);
  keeper_socket_ = Fd(ends[0]);
  Fd keepers_end(ends[1]);

  keeper_ = fork();
  require(keeper_ >= 0);
  if (keeper_ == 0)
    keep({argv.data(), envp.data(), spec.folder.c_str(), input.get(), output.write.get(),
          (spec.separate_errors ? errors : output).write.get(), keepers_end.get(), spec.filter,
          spec.namespaces});
  keepers_end.close();
  output_ = std::move(output.read);
  errors_ = std::move(errors.read);
  for (const int fd : {output_.get(), errors_.get()})
    if (fd >= 0) fcntl(fd, F_SETFL, O_NONBLOCK);
  if (spec.filter.empty()) return;
  // A packet with no descriptor reports a failure to start, and stays there for status().
  if (receive_packet(keeper_socket_.get(), 1, MSG_PEEK).descriptors.empty()) return;
  spec.take_listener(std::move(receive_packet(keeper_socket_.get(), 1).descriptors.at(0)));
}

Child::~Child() {
  shutdown(keeper_socket_.get(), SHUT_WR);
  while (waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

const std::optional<Status>& Child::status() {
  if (status_) return status_;
  KeeperReport report;
  const auto size = recv(keeper_socket_.get(), &report, sizeof report, MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return status_;
  if (size != sizeof report)
    status_ = {.signal = SIGKILL};
  else if (report.start_errno != 0)
    status_ = {.code = 127,
               .not_started = fmt::format("could not be started ({}: {})", printable(program_),
                                          system_reason(report.start_errno))};
  else if (WIFSIGNALED(report.wait_status))
    status_ = {.signal = WTERMSIG(report.wait_status)};
  else
    status_ = {.code = WEXITSTATUS(report.wait_status)};
  // A shell reports the death of its command as 128 plus the signal.
  if (program_ == "/bin/sh")
    for (const int fatal : {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGTERM})
      if (status_->code == 128 + fatal) status_ = {.signal = fatal};
  return status_;
}

void Child::stop(Duration grace) {
  const auto milliseconds = static_cast<GraceMilliseconds>(
      std::chrono::duration_cast<std::chrono::milliseconds>(grace).count());
  send(keeper_socket_.get(), &milliseconds, sizeof milliseconds, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace squall::process
