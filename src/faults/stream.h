#pragma once

#include "plan/fault.h"
#include "protocols/events.h"

namespace squall::faults {

// Finds where a stream breaks: always before an event, so the agent really misses something.
class BreakPoint {
 public:
  BreakPoint(const plan::Stream& fault, const protocols::Api* api)
      : after_events_(fault.after_events), api_(api) {}

  // Takes each event in turn, until it returns true.
  bool is_before(protocols::EventKind event);

 private:
  std::optional<int> after_events_;
  const protocols::Api* api_;
  int passed_ = 0;
  bool begun_ = false;
  bool whole_ = false;
};

}  // namespace squall::faults
