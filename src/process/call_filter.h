#pragma once

#include <linux/filter.h>

#include <optional>
#include <string>
#include <vector>

// A seccomp filter that holds up a process, and all that it starts, in some system calls, until
// whoever has the filter's listener answers.
namespace squall::process {

struct HeldCalls {
  bool sockets = false;       // those that make or connect a TCP socket
  bool programs = false;      // execve
  bool file_opens = false;    // for writing
  bool file_changes = false;  // all the others that change a file by its name
};

using CallFilter = std::vector<sock_filter>;
CallFilter filter_for(const HeldCalls& calls);

// Applies the filter to this process, and returns its listener; or -1, with errno set. It allocates
// nothing, so it is safe after a fork.
int apply_filter(const CallFilter& filter);

// Why this machine does not allow a filter; unset if it does.
std::optional<std::string> why_calls_cannot_be_filtered();

}  // namespace squall::process
