#pragma once

#include <chrono>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

namespace squall::protocols {

// A span of squall's own. Ids are lower-case hex, as in a traceparent header.
struct OwnSpan {
  std::string trace;
  std::string id;
  std::string parent;  // empty for a root
  std::string name;
  std::chrono::sys_time<Duration> start;
  Duration took{};
  bool failed = false;
  std::vector<std::pair<std::string, std::string>> attributes;
};

// The body of an OTLP/HTTP export, in JSON.
std::string span_export(std::span<const OwnSpan> spans);

}  // namespace squall::protocols
