#include "process/folder_diff.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace squall::process {
namespace {

// All zeros for a path that is missing.
struct stat status_of(const std::string& path) {
  struct stat file{};
  lstat(path.c_str(), &file);
  return file;
}

std::set<std::string> names_in(const std::string& folder) {
  std::set<std::string> names;
  std::error_code unreadable;
  for (std::filesystem::directory_iterator next(folder, unreadable), end;
       !unreadable && next != end; next.increment(unreadable))
    names.insert(next->path().filename());
  return names;
}

bool are_alike(const struct stat& a, const struct stat& b) {
  return a.st_mode == b.st_mode && a.st_size == b.st_size && a.st_mtim.tv_sec == b.st_mtim.tv_sec &&
         a.st_mtim.tv_nsec == b.st_mtim.tv_nsec;
}

std::string below(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + "/" + name;
}

}  // namespace

void FolderDiff::walk(const std::function<void(const std::string&)>& found,
                      const std::string& folder) const {
  auto names = names_in(touched + "/" + folder);
  const auto present = touched == changed ? names : names_in(changed + "/" + folder);
  for (const auto& name : names_in(original + "/" + folder))
    if (!present.contains(name)) names.insert(name);
  for (const auto& name : names) {
    const auto path = below(folder, name);
    if (skips(path)) continue;
    const auto before = status_of(original + "/" + path);
    const auto after = status_of(changed + "/" + path);
    if (S_ISDIR(before.st_mode) && S_ISDIR(after.st_mode))
      walk(found, path);
    else if (!are_alike(before, after))
      found(path);
  }
}

void each_file(const std::string& root, const std::string& path,
               const std::function<bool(std::string_view)>& skips,
               const std::function<void(const std::string&)>& found) {
  if (skips(path)) return;
  const auto full_path = root + "/" + path;
  const auto mode = status_of(full_path).st_mode;
  if (S_ISREG(mode) || S_ISLNK(mode)) found(path);
  if (!S_ISDIR(mode)) return;
  for (const auto& name : names_in(full_path)) each_file(root, below(path, name), skips, found);
}

void copy_exactly(const std::string& from, const std::string& to) {
  namespace fs = std::filesystem;
  const auto file = status_of(from);
  std::error_code error;
  if (S_ISDIR(file.st_mode)) {
    if (mkdir(to.c_str(), file.st_mode | S_IRWXU) != 0) error = {errno, std::generic_category()};
    for (const auto& name : names_in(from)) copy_exactly(below(from, name), below(to, name));
  } else if (S_ISREG(file.st_mode)) {
    fs::copy_file(from, to, error);
  } else if (S_ISLNK(file.st_mode)) {
    fs::copy_symlink(from, to, error);
  } else if (file.st_mode != 0) {
    fs::create_symlink(from, to, error);
  }
  if (error && error != std::errc::permission_denied &&
      error != std::errc::no_such_file_or_directory)
    throw RunError("cannot copy {} for a trial: {}", printable(from), error.message());
  const std::array times{file.st_atim, file.st_mtim};
  utimensat(AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace squall::process
