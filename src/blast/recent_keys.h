#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace squall::blast {

// The task keys that were seen lately, as a Bloom filter in two generations. Its memory is fixed:
// under a flood it also names keys that it never saw, which only keeps more tasks out of an
// experiment. Any thread may use it.
class RecentKeys {
 public:
  // The filter stores only this hash, so replicas can ask each other about a key without sending
  // it.
  using Hash = std::uint64_t;
  static Hash hash_of(std::string_view key);

  // A key is remembered for at least `lifetime` after it was last added, and at most twice that.
  explicit RecentKeys(Duration lifetime);
  // A snapshot of `other` at `now`. Its keys expire only if more are added.
  RecentKeys(RecentKeys& other, Duration now);

  Duration lifetime() const { return lifetime_; }
  void add(Hash key, Duration now);
  bool has(Hash key) const;

 private:
  using Generation = std::vector<std::atomic<std::uint64_t>>;
  void forget_old(Duration now);

  Duration lifetime_;
  std::mutex forgetting_;
  std::atomic<std::int64_t> period_ = 0;  // how many lifetimes the clock had run at the last add
  std::array<Generation, 2> generations_;
};

}  // namespace squall::blast
