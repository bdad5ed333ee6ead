#pragma once

#include "cli/printer.h"
#include "explore/explore.h"

namespace squall::cli {

// On a terminal, a bar that moves. In a log, a line for each step.
class ProgressBar {
 public:
  explicit ProgressBar(Duration budget) : budget_(budget) {}
  void clear() { progress_.clear(); }
  void show(const explore::Progress& now);

 private:
  Duration budget_;
  Progress progress_;
  std::string last_;
};

}  // namespace squall::cli
