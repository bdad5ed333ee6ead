#include "process/scratch_folder.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace squall::process {
namespace {

// The second attempt is for read-only folders, and for an agent that is still being killed.
constexpr const char* remove_at_end_of_input =
    R"(read -r _; rm -rf "$0" || { chmod -R u+rwX "$0"; rm -rf "$0"; } || { sleep 1; rm -rf "$0"; })";

[[noreturn]] void become_remover(int input, const char* folder) {
  setsid();
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(input, STDIN_FILENO);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, fd);
  closefrom(STDERR_FILENO + 1);
  const std::array<const char*, 2> env{"PATH=/usr/bin:/bin", nullptr};
  execle("/bin/sh", "sh", "-c", remove_at_end_of_input, folder, nullptr, env.data());
  _exit(127);
}

}  // namespace

std::string ScratchFolder::parent() {
  const auto named = environment_variable("TMPDIR");
  std::error_code missing;
  return std::filesystem::weakly_canonical(
      std::filesystem::absolute(named.empty() ? "/tmp" : named), missing);
}

ScratchFolder::ScratchFolder() : path_(parent() + "/squall-XXXXXX") {
  std::array<int, 2> ends{};
  if (mkdtemp(path_.data()) == nullptr || pipe2(ends.data(), O_CLOEXEC) != 0)
    throw RunError("cannot make a folder in {}: {}", printable(parent()), system_reason());
  const Fd input(ends[0]);
  in_use_ = Fd(ends[1]);
  remover_ = fork();
  if (remover_ == 0) become_remover(input.get(), path_.c_str());
  if (remover_ > 0) return;
  rmdir(path_.c_str());
  throw RunError("cannot start a process: " + system_reason());
}

ScratchFolder::~ScratchFolder() {
  in_use_.close();
  while (waitpid(remover_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace squall::process
