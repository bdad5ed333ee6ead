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

 private:
  void write(const std::string& text);

  std::FILE* out_;
  report::Style style_;
  std::string file_flag_;
};

}  // namespace squall::cli
