#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <system_error>

#include "base/error.h"
#include "base/fd.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"

namespace squall {
namespace {

namespace fs = std::filesystem;

Fd open_path(const fs::path& path, int flags) {
  return Fd(::open(path.c_str(), flags | O_CLOEXEC, 0666));
}

std::string cannot(std::string_view verb, const std::string& path, int number) {
  return fmt::format("cannot {} {}: {}", verb, path == "-" ? "standard output" : printable(path),
                     system_reason(number));
}

// Functions here that return an int return 0 or an errno.
int write_all(int fd, std::string_view text) {
  while (!text.empty()) {
    const auto written = ::write(fd, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // a parent may hand down a non-blocking pipe
      pollfd writable{.fd = fd, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

// A path such as /dev/fd/3 may lead to a regular file. Replacing that by a rename would cut off the
// process that has it open.
bool is_written_in_place(const std::string& path) {
  std::error_code ignored;
  return path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/") || fs::is_other(path, ignored);
}

int write_in_place(const std::string& path, std::string_view text) {
  if (path == "/dev/stderr") return write_all(STDERR_FILENO, text);
  const Fd file = open_path(path, O_WRONLY | O_APPEND);
  return !file ? errno : write_all(file.get(), text);
}

fs::path link_target(fs::path path) {
  constexpr int most_links = 40;  // as in Linux
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

int obstacle_to_replacing(const fs::path& path) {
  if (path.empty()) return ENOENT;
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) return EISDIR;
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) return errno;
  auto folder = folder_of(path);
  while (!path_exists(folder) && folder != folder_of(folder)) folder = folder_of(folder);
  return ::access(folder.c_str(), W_OK | X_OK) == 0 ? 0 : errno;
}

int write_temporary(const fs::path& temporary, const fs::path& original, std::string_view text) {
  const Fd file = open_path(temporary, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return errno;
  struct stat old{};
  if (::stat(original.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode & 0777);
  if (const int failure = write_all(file.get(), text)) return failure;
  return ::fsync(file.get()) == 0 ? 0 : errno;
}

int replace(const fs::path& path, std::string_view text) {
  if (const int obstacle = obstacle_to_replacing(path)) return obstacle;
  std::error_code error;
  fs::create_directories(folder_of(path), error);
  if (error) return error.value();
  const auto temporary = folder_of(path) / (".squall-" + random_hex(12) + ".tmp");
  int failure = write_temporary(temporary, path, text);
  if (failure == 0 && ::rename(temporary.c_str(), path.c_str()) != 0) failure = errno;
  if (failure != 0) ::unlink(temporary.c_str());
  return failure;
}

void refuse_if_longer(const std::string& path, std::size_t size, std::size_t limit) {
  if (size <= limit) return;
  const auto most = limit % limits::mib == 0 ? fmt::format("{} MiB", limit / limits::mib)
                                             : fmt::format("{} bytes", limit);
  throw UsageError("cannot read {}: it is longer than the limit of {}", printable(path), most);
}

}  // namespace

std::optional<std::string> read_file_if_present(const std::string& path, std::size_t limit) {
  const Fd file = open_path(path, O_RDONLY);
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) throw UsageError(cannot("read", path, errno));
  // A pipe or a device has no size, and is measured as it is read.
  if (struct stat status{}; ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode))
    refuse_if_longer(path, static_cast<std::size_t>(status.st_size), limit);
  std::string text;
  std::array<char, 64 * limits::kib> buffer{};
  while (const auto count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw UsageError(cannot("read", path, errno));
    text.append(buffer.data(), static_cast<std::size_t>(count));
    refuse_if_longer(path, text.size(), limit);
  }
  return text;
}

std::string read_file(const std::string& path, std::size_t limit) {
  auto text = read_file_if_present(path, limit);
  if (!text) throw UsageError(cannot("read", path, ENOENT));
  return std::move(*text);
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_plain_file(const std::string& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

bool is_standard_output(std::string_view path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

void write_file(const std::string& path, std::string_view text) {
  int failure = 0;
  if (is_standard_output(path)) {
    std::cout.flush();
    std::fflush(stdout);
    failure = write_all(STDOUT_FILENO, text);
  } else if (is_written_in_place(path)) {
    failure = write_in_place(path, text);
  } else {
    failure = replace(link_target(path), text);
  }
  if (failure != 0) throw RunError(cannot("write", path, failure));
}

int create_file(const std::string& path, std::string_view text, unsigned permissions) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
  if (!file) return errno;
  const int failure = write_all(file.get(), text);
  if (failure != 0) ::unlink(path.c_str());
  return failure;
}

void check_writable(const std::string& path) {
  if (path.empty())
    throw UsageError("an output path is empty; name a file, or - for standard output");
  if (is_standard_output(path) || is_written_in_place(path)) return;
  if (const int obstacle = obstacle_to_replacing(link_target(path)))
    throw UsageError(cannot("write", path, obstacle));
}

void refuse_foreign_file(const std::string& path, const Regex& own) {
  if (is_standard_output(path) || is_written_in_place(path) || !is_plain_file(path)) return;
  const Fd file = open_path(path, O_RDONLY);
  std::array<char, 64 * limits::kib> beginning{};
  const auto size = ::read(file.get(), beginning.data(), beginning.size());
  if (size == 0 || (size > 0 && own.found_in({beginning.data(), static_cast<std::size_t>(size)})))
    return;
  throw UsageError(
      "{} is not a file that squall wrote, so it was left as it is; remove it, or name "
      "another path",
      printable(path));
}

void make_state_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw RunError(cannot("make the folder", folder, error.value()));
  const auto ignore = folder + "/.gitignore";
  if (!path_exists(ignore)) write_file(ignore, "*\n");
}

}  // namespace squall
