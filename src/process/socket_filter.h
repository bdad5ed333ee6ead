#pragma once

#include <optional>
#include <string>

// A seccomp filter that holds up a process, and all that it starts, in each system call that makes
// or connects a TCP socket, until whoever has the filter's listener answers.
namespace squall::process {

// Applies the filter to this process, and returns its listener; or -1, with errno set. It allocates
// nothing, so it is safe after a fork.
int filter_sockets();

// Why this machine does not allow the filter; unset if it does.
std::optional<std::string> why_sockets_cannot_be_filtered();

}  // namespace squall::process
