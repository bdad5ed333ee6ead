#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"

namespace squall::blast {

// The ways in which a request can go badly. Each is compared with its own baseline, so that a
// common one cannot hide a new one.
enum class Problem : std::uint8_t {
  error,         // a 5xx, a 429, no reply, or a broker's error
  unauthorized,  // 401, 403 or 407
  not_found,     // 404 or 410
  rejected,      // any other 4xx, or a message that the worker rejects
  redirected,    // any 3xx but 304, such as one to a sign-in page
  cut_short,     // the upstream broke off in the middle of its reply
  stalled        // the caller gave up on a reply that had begun and fallen silent
};
inline constexpr std::size_t problem_kinds = static_cast<std::size_t>(Problem::stalled) + 1;

std::optional<Problem> problem_of(int status);

// How untreated requests to one upstream fared.
struct Health {
  // Bucket n counts waits for a reply's first byte of less than 2^n ms; the last, all the rest.
  static constexpr std::size_t buckets = 20;
  static std::size_t bucket_of(Duration wait);
  static Duration bound_of(std::size_t bucket) { return 1ms * (1 << bucket); }

  std::array<std::uint64_t, buckets> waits{};
  std::uint64_t broker_calls = 0;  // not timed, since a receive may rightly wait for ever
  std::array<std::uint64_t, problem_kinds> problems{};

  std::uint64_t& operator[](Problem problem) { return problems[static_cast<std::size_t>(problem)]; }
  std::uint64_t total() const;
  Health since(const Health& earlier) const;
};

// The wait past which a request counts as slow: at least twice the 99th percentile of `before`, or
// `otherwise` if `before` has too few requests.
Duration slow_after(const Health& before, Duration otherwise);

// How traffic has got worse, if it has beyond what chance would explain.
std::optional<std::string> worsened(const Health& before, const Health& now, Duration slow);

// Like worsened(), on weaker evidence: most of the requests, and two at least, have had a problem
// that was less than half as common before.
std::optional<std::string> looks_worse(const Health& before, const Health& now, Duration slow);

}  // namespace squall::blast
