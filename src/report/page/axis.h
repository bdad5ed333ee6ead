#pragma once

#include "base/time.h"
#include "report/markup.h"

// Drawings place things by percentage and have no viewBox, so they stretch to any width while
// their text and symbols keep their size.
namespace squall::report {

// The least of 1, 2, 5, 10, 20… that cuts `range` into at most `steps`.
double round_step(double range, int steps);

// Time from left to right.
class Axis {
 public:
  explicit Axis(Duration end);

  Duration end() const { return end_; }
  double percent(Duration time) const;

  // Grid lines from `top` to `bottom`, and their labels beneath.
  Markup grid(int top, int bottom) const;

 private:
  Duration end_;
};

// Text that points at `percent` and yet stays inside the drawing, however narrow that is.
Markup floating_label(double percent, double y, std::string_view css_class, std::string_view text);

}  // namespace squall::report
