#pragma once

#include <cstdio>

#include "cli/command.h"
#include "plan/plan.h"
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

// Prints a line on standard error.
void announce(const std::string& text);

// Shows progress on standard error. On a terminal each step overwrites the last; in a log each gets
// its own line.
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

// Prints a note on standard error for each likely mistake in a valid experiment file.
void remark_on(const plan::Plan& plan);
// Says what will go unseen, if `agent.capture` does not work on this machine.
void remark_on_capture(const plan::Plan& plan);

}  // namespace squall::cli
