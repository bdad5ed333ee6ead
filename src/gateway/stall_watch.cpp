#include "gateway/stall_watch.h"

#include <fmt/core.h>

#include <utility>

#include "base/limits.h"

namespace squall::gateway {

std::optional<blast::Stop> StallWatch::check(tasks::Admission& admission) {
  const auto now = monotonic_now();
  const auto silence = now - std::exchange(last_, now).value_or(now);
  if (silence < limits::unnoticed_stall || !admission.is_behind_proxy()) return std::nullopt;
  const auto why = fmt::format(
      "the gateway stood still for {}, so the proxy may have sent calls past it", show(silence));
  admission.lose_sight({why, "Give the gateway enough CPU, and arm the experiment again."});
  return blast::Stop{"aborted: " + why, true};
}

}  // namespace squall::gateway
