#include "process/overlay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/text.h"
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

}  // namespace

std::optional<Namespace> mount_overlay(const std::string& folder, const std::string& store) {
  const auto changes = store + "/changes";
  const auto work = store + "/work";
  struct stat original{};
  if (has_mounts_inside(folder) || stat(folder.c_str(), &original) != 0 ||
      mkdir(changes.c_str(), 0700) != 0 || mkdir(work.c_str(), 0700) != 0 ||
      chmod(changes.c_str(), original.st_mode | S_IRWXU) != 0)
    return std::nullopt;
  // Without `volatile`, the end of each trial would wait for the whole disk to be written.
  const auto options = fmt::format("lowerdir={},upperdir={},workdir={},userxattr,volatile",
                                   as_option(folder), as_option(changes), as_option(work));
  return make_namespace(NamespaceKind::mounts, [&] {
    const bool mounted = mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
                         mount("squall", folder.c_str(), "overlay", 0, options.c_str()) == 0;
    return mounted ? open(folder.c_str(), O_PATH) : -1;
  });
}

}  // namespace squall::process
