#include "cli/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace squall::cli {

void ProgressBar::show(const explore::Progress& now) {
  const auto total = now.tried + now.left;
  const auto counts = total == 0 ? "" : fmt::format("{}/{} ", now.tried, total);
  if (!progress_.in_place()) {
    if (std::exchange(last_, now.doing) != now.doing) progress_.show(counts + now.doing);
    return;
  }
  constexpr int width = 16;
  // Whichever runs out first ends the exploration.
  const double share = std::max(
      seconds(now.elapsed) / seconds(budget_),
      static_cast<double>(now.tried) / static_cast<double>(std::max<std::size_t>(total, 1)));
  std::string bar;
  for (int i = 0; i < width; ++i) bar += i < std::lround(share * width) ? "#" : "-";
  const auto clock = [](Duration time) {
    return fmt::format("{}:{:02}", time / 1min, time % 1min / 1s);
  };
  progress_.show(fmt::format("[{}] {}{} found, {} of {}, {}", bar, counts, now.found,
                             clock(now.elapsed), clock(budget_), now.doing));
}

}  // namespace squall::cli
