#include "process/file_calls.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "process/proc.h"

namespace squall::process {
namespace {

constexpr auto all_file_calls = std::to_array<FileCall>({
    {SYS_openat, {0, 1}, {}, 2},
    {SYS_truncate, {-1, 0}},
    {SYS_mkdirat, {0, 1}},
    {SYS_mknodat, {0, 1}},
    {SYS_unlinkat, {0, 1}},
    {SYS_renameat, {0, 1}, {2, 3}},
    {SYS_renameat2, {0, 1}, {2, 3}},
    {SYS_linkat, {0, 1}, {2, 3}},
    {SYS_symlinkat, {1, 2}},
    {SYS_fchmodat, {0, 1}},
    {SYS_fchownat, {0, 1}},
    {SYS_utimensat, {0, 1}},
#ifdef SYS_open
    {SYS_open, {-1, 0}, {}, 1},
    {SYS_creat, {-1, 0}},
    {SYS_mkdir, {-1, 0}},
    {SYS_rmdir, {-1, 0}},
    {SYS_unlink, {-1, 0}},
    {SYS_rename, {-1, 0}, {-1, 1}},
    {SYS_link, {-1, 0}, {-1, 1}},
    {SYS_symlink, {-1, 1}},
    {SYS_chmod, {-1, 0}},
    {SYS_chown, {-1, 0}},
#endif
});

// The caller may have mounts of its own, so its links must be followed from its own root.
Fd open_as_caller(const HeldCall& call, const std::string& path, int flags, mode_t mode = 0) {
  const Fd root(open(call.proc_path("root").c_str(), O_PATH | O_CLOEXEC));
  const open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
                     .mode = mode,
                     .resolve = RESOLVE_IN_ROOT};
  return Fd(static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
}

std::string path_of(const Fd& file) {
  return proc_link(fmt::format("/proc/self/fd/{}", file.get()));
}

// Empty where the call is bound to fail.
std::string resolve(const HeldCall& call, const FileCall::Name& name, bool follows_last_link) {
  auto path = call.text_at(call.argument(name.path), PATH_MAX).value_or("");
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (path.empty()) return "";
  const int folder = name.folder < 0 ? AT_FDCWD : call.int_argument(name.folder);
  if (!path.starts_with('/'))
    path.insert(
        0,
        proc_link(call.proc_path(folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder))) + "/");
  if (const auto file = open_as_caller(call, path, O_PATH | (follows_last_link ? 0 : O_NOFOLLOW)))
    return path_of(file);
  const auto slash = path.rfind('/');
  const auto parent = open_as_caller(call, path.substr(0, slash + 1), O_PATH);
  return parent ? path_of(parent) + path.substr(slash) : "";
}

}  // namespace

std::span<const FileCall> file_calls() { return all_file_calls; }

const FileCall* file_call_of(const HeldCall& call) {
  const auto* const found = std::ranges::find(all_file_calls, call.number(), &FileCall::number);
  return found == all_file_calls.end() ? nullptr : found;
}

std::vector<std::string> paths_changed_by(const HeldCall& call) {
  const auto& kind = *file_call_of(call);
  const bool follows_links = kind.flags >= 0 || kind.number == SYS_truncate;
  std::vector<std::string> paths;
  for (const auto& name : {kind.name, kind.other})
    if (auto path = name.path < 0 ? "" : resolve(call, name, follows_links); !path.empty())
      paths.push_back(std::move(path));
  return paths;
}

void open_on_full_disk(HeldCall& call, const std::string& path) {
  const int index = file_call_of(call)->flags;
  const int flags = call.int_argument(index);
  // What stands in for the file gives only zeros to a reader.
  if ((flags & O_ACCMODE) != O_WRONLY) return call.answer(ENOSPC);
  const auto mode =
      static_cast<mode_t>((flags & O_CREAT) != 0 ? call.argument(index + 1) & 0755 : 0);
  if (!open_as_caller(call, path,
                      (flags & (O_CREAT | O_EXCL | O_TRUNC)) | O_WRONLY | O_NOFOLLOW | O_NONBLOCK,
                      mode))
    return call.answer(errno);
  const Fd full(open("/dev/full", O_WRONLY | O_CLOEXEC));
  if (!call.answer_with(full.get(), (flags & O_CLOEXEC) != 0)) call.answer(ENOSPC);
}

}  // namespace squall::process
