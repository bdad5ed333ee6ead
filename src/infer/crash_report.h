#pragma once

#include <optional>
#include <string>

#include "infer/output_tail.h"

namespace squall::infer {

struct CrashReport {
  std::uint64_t from = 0;  // the number of its first line
  std::string headline;
};

// The uncaught-exception report of Node, Python, the JVM, Go or Rust, if the output ends in one.
// `uncaught` is whether Python died of an exception, where that is known.
std::optional<CrashReport> crash_report(const OutputTail& tail, int exit_code,
                                        std::optional<bool> uncaught = {});

}  // namespace squall::infer
