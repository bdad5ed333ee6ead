#include "report/page/axis.h"

#include <algorithm>
#include <cmath>

namespace squall::report {

double round_step(double range, int steps) {
  const double least = std::max(range / steps, 1.0);
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5})
    if (factor * power >= least) return factor * power;
  return 10 * power;
}

Axis::Axis(Duration end) : end_(std::max<Duration>(end, 1ms)) {}

double Axis::percent(Duration time) const {
  return 100 * seconds(std::clamp(time, 0us, end_)) / seconds(end_);
}

Markup Axis::grid(int top, int bottom) const {
  const Duration step(std::llround(round_step(static_cast<double>(end_.count()), 6)));
  Markup lines;
  for (auto time = 0us; time <= end_; time += step)
    lines += markup(R"(<line class="grid" x1="{0}%" x2="{0}%" y1="{1}" y2="{2}"/>)"
                    R"(<text class="tick" x="{0}%" y="{3}">{4}</text>)",
                    percent(time), top, bottom, bottom + 15, time == 0us ? "0" : show(time));
  return lines;
}

Markup floating_label(double percent, double y, std::string_view css_class, std::string_view text) {
  return markup(
      R"svg(<text class="float {0}" x="{1}%" y="{2}" style="transform:translateX(-{1}%)">{3}</text>)svg",
      css_class, percent, y, text);
}

}  // namespace squall::report
