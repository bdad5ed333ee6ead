#pragma once

#include <string>

#include "judge/result.h"

namespace squall::report {

struct Style {
  bool colour = false;
  int width = 0;  // columns to wrap prose at; 0 leaves each sentence on one line
};

// Colour only on a terminal, and not with NO_COLOR or TERM=dumb. The width is the terminal's; a
// file or a pipe gets whole lines, which grep can find, unless COLUMNS is set.
Style style_for(int fd);

// What a suggested command must repeat of this one. Each is empty, or starts with a space.
struct Flags {
  std::string file;
  std::string admin;
};

// One experiment, ending in a blank line.
std::string terminal(const judge::ExperimentResult& experiment, const Style& style,
                     const Flags& flags);

// The closing table, the seed and the history's path.
std::string terminal_summary(const judge::RunResult& run, const Style& style);

}  // namespace squall::report
