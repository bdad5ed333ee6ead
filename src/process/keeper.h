#pragma once

#include <cstdint>

namespace squall::process {

struct Launch {
  char* const* arguments;
  char* const* env;
  const char* folder;
  int input;
  int output;
  int errors;
  int socket;
  bool filters_sockets;  // the first packet on `socket` then brings the filter's listener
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
