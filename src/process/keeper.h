#pragma once

#include <array>
#include <cstdint>

#include "process/call_filter.h"

namespace squall::process {

struct Launch {
  char* const* arguments;
  char* const* env;
  const char* folder;
  int input;
  int output;
  int errors;
  int socket;
  const CallFilter& filter;  // unless it is empty, the first packet on `socket` brings its listener
  std::array<int, 2> namespaces;
};

// From the keeper to squall.
struct KeeperReport {
  int wait_status = 0;
  int start_errno = 0;
};

// From squall to the keeper: stop the program, with this long between SIGTERM and SIGKILL. Closing
// the socket instead kills it at once.
using GraceMilliseconds = std::int32_t;

// The body of the keeper process.
[[noreturn]] void keep(const Launch& launch);

}  // namespace squall::process
