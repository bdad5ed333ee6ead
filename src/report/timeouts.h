#pragma once

#include <string>
#include <vector>

#include "judge/timeouts.h"

// The timeout map in words and lengths, the same for every format.
namespace squall::report {

struct RowWords {
  std::string timeout;
  std::string attempts;
  std::string backoff;
  std::string worst_case;
};
RowWords words_of(const judge::TimeoutRow& row);

struct Limit {
  std::string name;  // "task deadline"
  Duration time{};
  bool at_least = false;

  std::string text() const;
};
// Longest first.
std::vector<Limit> limits_of(const judge::TimeoutMap& map);

// Where the time axis ends.
Duration extent_of(const judge::TimeoutMap& map);

// Each attempt of the worst case that begins before `end`, timed from the task's start.
struct Stretch {
  Duration from{};
  Duration to{};
};
std::vector<Stretch> stretches_of(const judge::TimeoutRow& row, Duration end);

}  // namespace squall::report
