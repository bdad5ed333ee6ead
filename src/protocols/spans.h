#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace squall::protocols {

// The key of `gateway` that gives the address at which spans are received.
inline constexpr std::string_view span_listener_key = "otlp";

// A span with no parent, whose end is the end of a task.
struct RootSpan {
  std::string trace;  // lower-case hex, as in a traceparent header
  bool failed = false;
  Duration took{};
};

// Of an OTLP export of traces. Both give nothing for one that is malformed.
std::optional<std::vector<RootSpan>> roots_in_protobuf(std::string_view body);
std::optional<std::vector<RootSpan>> roots_in_json(std::string_view body);

}  // namespace squall::protocols
