#include "process/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <memory>

#include "base/fd.h"
#include "base/text.h"

// These run thousands of times a second while waits are skipped, which rules out streams.
namespace squall::process {

std::string proc_text(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(file.get(), piece.data(), piece.size())) > 0;)
    text.append(piece.data(), static_cast<std::size_t>(size));
  return text;
}

std::vector<std::string> proc_entries(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  std::vector<std::string> names;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr)
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  return names;
}

std::string proc_link(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const auto size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

pid_t parent_of_process(pid_t process) {
  // "PID (NAME) STATE PARENT", where the name may hold anything.
  const auto stat = proc_text(fmt::format("/proc/{}/stat", process));
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return fields.size() > 2 ? parse_number<pid_t>(fields[2]).value_or(0) : 0;
}

std::vector<HeldSocket> sockets_of(pid_t process) {
  constexpr std::string_view mark = "socket:[";
  const auto folder = fmt::format("/proc/{}/fd/", process);
  std::vector<HeldSocket> sockets;
  for (const auto& name : proc_entries(folder))
    if (const auto target = proc_link(folder + name); target.starts_with(mark))
      sockets.push_back({std::strtoull(target.c_str() + mark.size(), nullptr, 10), folder + name});
  return sockets;
}

bool runs_squall(pid_t process) {
  const auto program = fmt::format("/proc/{}/exe", process);
  struct stat own{}, other{};
  if (stat("/proc/self/exe", &own) != 0 || stat(program.c_str(), &other) != 0) return false;
  // pip and npm may put squall in the workspace. The agent then sees it as another file: at the
  // same path in an overlay, and under a further folder in a copy.
  return (own.st_dev == other.st_dev && own.st_ino == other.st_ino) ||
         proc_link(program).ends_with(proc_link("/proc/self/exe"));
}

}  // namespace squall::process
