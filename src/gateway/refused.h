#pragma once

#include <stdexcept>
#include <string>

namespace squall::gateway {

// A request that the admin API answers with this status and message.
struct Refused : std::runtime_error {
  Refused(int status, const std::string& message) : std::runtime_error(message), status(status) {}
  int status;
};

}  // namespace squall::gateway
