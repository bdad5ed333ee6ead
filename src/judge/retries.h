#pragma once

#include <map>
#include <string>
#include <vector>

#include "judge/trial.h"

namespace squall::judge {

// One request, and each time that it was made again after the one before failed or was abandoned.
struct Attempts {
  std::vector<const CallRecord*> calls;
  std::int64_t budget = 0;  // how many are allowed

  const CallRecord& first() const { return *calls.front(); }
  const CallRecord& last() const { return *calls.back(); }
  int count() const { return static_cast<int>(calls.size()); }
  // From the end of each attempt to the start of the next.
  std::vector<Duration> waits() const;
  // Whether another attempt was open or to be expected at that time.
  bool going_at(const history::Setup& setup, Duration time) const;
  // The events of the first and last few.
  std::vector<std::uint64_t> evidence() const;
};

// How many different requests of each normalized digest the control made. Where it made several, as
// in a loop over ids, requests that differ only in an id are not retries of each other.
using RequestVariety = std::map<std::string, int, std::less<>>;

std::vector<Attempts> attempts_of(const TaskHistory& task, const RequestVariety& variety,
                                  std::int64_t budget);

}  // namespace squall::judge
