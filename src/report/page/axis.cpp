#include "report/page/axis.h"

#include <algorithm>
#include <cmath>

namespace squall::report {
namespace {

constexpr double detail_percent = 40;
constexpr double least_tick_gap = 16;  // percent: two labels side by side on a phone

Duration round_step(Duration range, int steps) {
  return Duration(std::llround(report::round_step(static_cast<double>(range.count()), steps)));
}

Duration rounded_up(Duration time) {
  const auto step = round_step(time, 10);
  return (time + step - 1us) / step * step;
}

double share(Duration part, Duration whole) { return seconds(part) / seconds(whole); }

}  // namespace

double round_step(double range, int steps) {
  const double least = std::max(range / steps, 1.0);
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5})
    if (factor * power >= least) return factor * power;
  return 10 * power;
}

Axis::Axis(Duration end, Duration detail) : end_(std::max<Duration>(end, 5ms)) {
  if (detail > 0us && detail * 5 <= end_) bend_ = rounded_up(detail);
}

double Axis::percent(Duration time) const {
  time = std::clamp(time, 0us, end_);
  if (!bend_) return 100 * share(time, end_);
  if (time <= *bend_) return detail_percent * share(time, *bend_);
  return detail_percent + (100 - detail_percent) * share(time - *bend_, end_ - *bend_);
}

std::vector<Duration> Axis::ticks() const {
  std::vector<Duration> times{0us};
  if (bend_) times.insert(times.end(), {*bend_ / 2, *bend_});
  const auto step = round_step(end_, bend_ ? 3 : 5);
  for (auto time = step; time <= end_; time += step)
    if (percent(time) - percent(times.back()) >= least_tick_gap) times.push_back(time);
  return times;
}

Markup Axis::grid(int top, int bottom) const {
  Markup lines;
  for (const auto time : ticks())
    lines += markup(R"(<line class="{0}" x1="{1}%" x2="{1}%" y1="{2}" y2="{3}"/>)"
                    R"(<text class="tick" x="{1}%" y="{4}">{5}</text>)",
                    time == bend_ ? "bend" : "grid", percent(time), top, bottom, bottom + 15,
                    time == 0us ? "0" : show(time));
  return lines;
}

Markup floating_label(double percent, double y, std::string_view css_class, std::string_view text) {
  return markup(
      R"svg(<text class="float {0}" x="{1}%" y="{2}" style="transform:translateX(-{1}%)">{3}</text>)svg",
      css_class, percent, y, text);
}

}  // namespace squall::report
