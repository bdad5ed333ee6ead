#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <string>

namespace squall {

enum class ExitCode { ok = 0, open = 1, usage = 2, inconclusive = 3, interrupted = 130 };

// The message says what went wrong and what to do about it. It is printed unchanged.
class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

// Bad flags or a bad file.
struct UsageError : Error {
  explicit UsageError(const std::string& message) : Error(ExitCode::usage, message) {}
  template <class... Values>
  UsageError(fmt::format_string<const Values&...> format, const Values&... values)
    requires(sizeof...(Values) > 0)
      : UsageError(fmt::format(format, values...)) {}
};

// The machine would not let the work start or finish: a busy port, a full disk.
struct RunError : Error {
  explicit RunError(const std::string& message) : Error(ExitCode::inconclusive, message) {}
  template <class... Values>
  RunError(fmt::format_string<const Values&...> format, const Values&... values)
    requires(sizeof...(Values) > 0)
      : RunError(fmt::format(format, values...)) {}
};

// A request that will not be carried out, with the HTTP status that says so.
struct Refused : UsageError {
  Refused(int status, const std::string& why, std::chrono::microseconds retry_after = {})
      : UsageError(why), status(status), retry_after(retry_after) {}
  int status;
  std::chrono::microseconds retry_after;
};

struct Interrupted : Error {
  Interrupted() : Error(ExitCode::interrupted, "interrupted") {}
};

// Describes an errno, with advice for the common ones.
std::string system_reason(int number = errno);

}  // namespace squall
