#pragma once

#include <cstdio>

#include "cli/command.h"
#include "report/terminal.h"

namespace squall::cli {

// The terminal report: on standard output, unless another format has been sent there.
class Printer {
 public:
  explicit Printer(const Arguments& arguments);
  void print(const judge::ExperimentResult& experiment);
  void print_summary(const judge::RunResult& run);

  void write(const std::string& text);

 private:
  std::FILE* out_;
  report::Style style_;
  report::Flags flags_;
};

// A line on standard error.
void announce(const std::string& text);

// On standard error. On a terminal it is one line that each step overwrites; in a log, a line each.
class Progress {
 public:
  ~Progress() { clear(); }
  bool in_place() const { return style_.colour; }
  void show(const std::string& step);
  void clear();

 private:
  report::Style style_ = report::style_for(fileno(stderr));
  bool shown_ = false;
};

}  // namespace squall::cli
