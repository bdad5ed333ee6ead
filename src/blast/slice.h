#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

// The fixed share of task keys that a proxy sends to squall. Proxies have no hash in common, so a
// key's place is its ending: its last two characters, read as hexadecimal digits. A slice has the
// same share of decimal endings as of all, since many keys are numbers.
namespace squall::blast {

// A listener with a `front` answers this path itself: 200, or 503 once the gateway is draining.
inline constexpr std::string_view listener_check_path = "/.squall-health";

// A key ends at its first comma, as some proxies join repeated headers with one. It has no ending
// unless it is printable ASCII up to there.
std::optional<unsigned> ending_of(std::string_view key);

bool in_slice(int percent, std::string_view key);

// These two are regular expressions that mean the same in RE2 and PCRE, with no backslash or quote.
// The first matches a slice's endings, and the second the whole of just those keys that are in it.
std::string endings_pattern(int percent, bool any_case);
std::string slice_pattern(int percent);

// Which endings have arrived at one listener lately. Any thread may use it.
class Arrivals {
 public:
  void add(std::string_view key, Duration now);

  struct Share {
    double of_all_keys = 0;  // from 0 to 1; too low until every ending has had time to come
    bool outside_slice = false;
  };
  Share since(Duration time, int percent) const;

 private:
  std::array<std::atomic<Duration>, 256> last_seen_{};
};

}  // namespace squall::blast
