#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace squall {

using Duration = std::chrono::microseconds;
using namespace std::chrono_literals;

// Time on the monotonic clock, from an arbitrary origin, with all that has been skipped.
Duration monotonic_now();
// Moves that clock forward for this process, to keep in step with an agent's.
void skip_time(Duration length);

// Both give the form "2026-12-25T03:16:38Z".
std::string utc_text(std::chrono::sys_seconds time);
std::string utc_now();

// Reads "2s", "2 s", "1.5s", "2000ms", "1m30s". A bare number has no unit and is refused.
std::optional<Duration> parse_duration(std::string_view text);

// For people: "40 ms", "0.2 s", "10 s", "2 min 5 s".
std::string show(Duration duration);

inline double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

inline Duration scaled(Duration duration, double factor) {
  return std::chrono::duration_cast<Duration>(duration * factor);
}

}  // namespace squall
