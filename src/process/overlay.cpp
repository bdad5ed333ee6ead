#include "process/overlay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <span>

#include "base/text.h"
#include "process/local_socket.h"
#include "process/proc.h"

namespace squall::process {
namespace {

// An overlay would hide them.
bool has_mounts_inside(const std::string& folder) {
  return contains(proc_text("/proc/self/mountinfo"), " " + replace_all(folder, " ", "\\040") + "/");
}

std::string as_option(const std::string& path) {
  return replace_all(replace_all(replace_all(path, "\\", "\\\\"), ",", "\\,"), ":", "\\:");
}

bool put(const char* path, std::string_view text) {
  const Fd file(open(path, O_WRONLY));
  return write(file.get(), text.data(), text.size()) == std::ssize(text);
}

struct Mounting {
  std::string folder;
  std::string options;
  std::string own_user = fmt::format("{0} {0} 1", geteuid());
  std::string own_group = fmt::format("{0} {0} 1", getegid());
};

// This runs in a fork of a program that may have threads, so it allocates nothing.
[[noreturn]] void mount_and_report(const Mounting& how, int socket) {
  const bool is_privileged = unshare(CLONE_NEWNS) == 0;
  const bool mounted =
      (is_privileged ||
       (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && put("/proc/self/setgroups", "deny") &&
        put("/proc/self/uid_map", how.own_user) && put("/proc/self/gid_map", how.own_group))) &&
      mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
      mount("squall", how.folder.c_str(), "overlay", 0, how.options.c_str()) == 0;
  const std::array parts{open(how.folder.c_str(), O_PATH), open("/proc/self/ns/mnt", O_RDONLY),
                         open("/proc/self/ns/user", O_RDONLY)};
  if (mounted) send_packet(socket, "+", std::span(parts).first(is_privileged ? 2 : 3));
  _exit(0);
}

}  // namespace

std::optional<Overlay> mount_overlay(const std::string& folder, const std::string& store) {
  const auto changes = store + "/changes";
  const auto work = store + "/work";
  struct stat original{};
  std::array<int, 2> ends{};
  if (has_mounts_inside(folder) || stat(folder.c_str(), &original) != 0 ||
      mkdir(changes.c_str(), 0700) != 0 || mkdir(work.c_str(), 0700) != 0 ||
      chmod(changes.c_str(), original.st_mode | S_IRWXU) != 0 ||
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return std::nullopt;
  const Fd ours(ends[0]);
  Fd theirs(ends[1]);
  // Without `volatile`, the end of each trial would wait for the whole disk to be written.
  const Mounting how{folder, fmt::format("lowerdir={},upperdir={},workdir={},userxattr,volatile",
                                         as_option(folder), as_option(changes), as_option(work))};
  const pid_t child = fork();
  if (child == 0) mount_and_report(how, theirs.get());
  theirs.close();
  auto parts = receive_packet(ours.get(), 1).descriptors;
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (parts.empty()) return std::nullopt;
  parts.resize(3);
  return Overlay{std::move(parts[2]), std::move(parts[1]), std::move(parts[0])};
}

}  // namespace squall::process
