#pragma once

#include <optional>

#include "tasks/admission.h"

namespace squall::gateway {

// The proxy at `front` sends calls past a gateway that does not answer. A task that was open then
// may have made calls that squall never saw, and must not be judged on the rest.
class StallWatch {
 public:
  // Call it every few milliseconds, before any task is closed. After a longer silence it marks the
  // open tasks, and says why to stop.
  std::optional<blast::Stop> check(tasks::Admission& admission);

 private:
  std::optional<Duration> last_;
};

}  // namespace squall::gateway
