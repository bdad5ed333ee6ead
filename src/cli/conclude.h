#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "cli/command.h"
#include "judge/result.h"
#include "ledger/record.h"

// How the commands that produce a result begin and end.
namespace squall::cli {

// SQUALL_USER, else the CI system's actor, else git's user.name in `folder`, else the login.
std::string who_is_running(const std::string& folder);

// The commit checked out in `folder`, with "-dirty" where tracked files differ from it. Empty
// outside a git checkout.
std::string agent_commit(const std::string& folder);

// A command's own options, then --json, --junit, --markdown and --html.
std::vector<Option> with_output_options(std::vector<Option> options);

// Call before anything runs. Throws UsageError for a path that cannot be written, is given twice,
// or is the experiment file.
void check_outputs(const Arguments& arguments);

// If so, the terminal report belongs on standard error.
bool output_takes_stdout(const Arguments& arguments);

// 1 if an experiment is open, else 3 if one is inconclusive, else 0.
ExitCode exit_code(const judge::RunResult& result);

// Call once the verdicts are printed. Stores the run, if given a record, and writes every output
// that was asked for, going on past a failure and reporting it on standard error. Returns the
// result's exit code, which a failure turns from 0 into 3.
ExitCode conclude(const Arguments& arguments, const judge::RunResult& result,
                  ledger::Record* record = nullptr);

}  // namespace squall::cli
