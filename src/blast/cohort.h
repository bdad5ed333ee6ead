#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace squall::blast {

enum class Cohort { none, control, treatment };

// `percent` of all keys are treated, and as many again, where there are, are the control.
Cohort cohort_of(std::uint64_t seed, std::string_view key, double percent);

// The keys that were turned away, so that a task which found the budget full stays out for all its
// calls. Its memory is fixed: under a flood it also names keys that it never saw, which only keeps
// more tasks out.
class Declined {
 public:
  // A key is remembered for at least `lifetime` after it was last added.
  explicit Declined(Duration lifetime);
  void add(std::string_view key, Duration now);
  bool has(std::string_view key) const;

 private:
  Duration lifetime_;
  Duration turned_{};
  std::vector<bool> current_;
  std::vector<bool> previous_;
};

}  // namespace squall::blast
