#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Reading /proc. A process may be gone at any moment, and then has nothing to show.
namespace squall::process {

std::string proc_text(const std::string& path);
// The names in a folder.
std::vector<std::string> proc_entries(const std::string& folder);
std::string proc_link(const std::string& path);

// 0 if the process has gone.
pid_t parent_of_process(pid_t process);

struct HeldSocket {
  std::uint64_t inode = 0;
  std::string path;  // in /proc
};
std::vector<HeldSocket> sockets_of(pid_t process);

// Whether the process runs the same program as this one.
bool runs_squall(pid_t process);

}  // namespace squall::process
