#include "blast/backlog.h"

#include <fmt/core.h>

#include <algorithm>

namespace squall::blast {
namespace {

constexpr Duration growing_for = 2s;
constexpr double tolerated_messages = 10;
// A difference this small between two samples shows no trend.
constexpr std::int64_t sampling_noise = 2;

}  // namespace

void Backlog::add(Duration at, std::int64_t length, bool before_fault) {
  if (before_fault || !first_) {
    last_before_fault_ = {at, length};
    if (!first_) first_ = last_before_fault_;
    peak_before_fault_ = std::max(peak_before_fault_, length);
    return;
  }
  recent_.push_back({at, length});
  while (recent_.size() > 1 && at - recent_[1].at >= growing_for) recent_.pop_front();
}

double Backlog::expected_at(Duration time) const {
  const auto growth = last_before_fault_.length - first_->length - sampling_noise;
  const double per_second =
      growth > 0 ? static_cast<double>(growth) / seconds(last_before_fault_.at - first_->at) : 0;
  return 1.1 * static_cast<double>(peak_before_fault_) + tolerated_messages + own_messages_ +
         1.5 * per_second * seconds(time - last_before_fault_.at);
}

std::optional<std::string> Backlog::growth() const {
  if (recent_.empty() || recent_.back().at - recent_.front().at < growing_for) return std::nullopt;
  const auto too_long = [&](const Sample& sample) {
    return static_cast<double>(sample.length) > expected_at(sample.at);
  };
  if (recent_.back().length <= recent_.front().length || !std::ranges::all_of(recent_, too_long))
    return std::nullopt;
  return fmt::format("{} messages are waiting, against {} before the fault", recent_.back().length,
                     last_before_fault_.length);
}

}  // namespace squall::blast
