#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "cli/command.h"
#include "judge/result.h"
#include "ledger/record.h"

// Where the commands that produce a result write it, and how they exit.
namespace squall::cli {

// A command's own options, then --json, --junit, --markdown and --html.
std::vector<Option> with_output_options(std::vector<Option> options);

// Call before anything runs. Throws UsageError for a path that cannot be written, is given twice,
// or holds anything but a report.
void check_outputs(const Arguments& arguments);

// Whether a report is written to standard output. The terminal report then goes to standard error.
bool output_takes_stdout(const Arguments& arguments);

// 1 if an experiment is open, else 3 if one is inconclusive, else 0.
template <class Experiments>
ExitCode exit_code(const Experiments& experiments) {
  const auto any = [&](judge::Status wanted) {
    return std::ranges::any_of(experiments, [&](const auto& one) { return one.status == wanted; });
  };
  if (any(judge::Status::open)) return ExitCode::open;
  return any(judge::Status::inconclusive) ? ExitCode::inconclusive : ExitCode::ok;
}

// Call once the verdicts are printed. Stores the run, if given a record, and writes every output
// that was asked for, going on past a failure and reporting it on standard error. Returns the
// result's exit code, which a failure turns from 0 into 3.
ExitCode conclude(const Arguments& arguments, const judge::RunResult& result,
                  ledger::Record* record = nullptr);

}  // namespace squall::cli
