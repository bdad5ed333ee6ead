#pragma once

#include <string>
#include <vector>

#include "history/log.h"
#include "history/setup.h"
#include "judge/result.h"

// Pure functions of one experiment's events.
namespace squall::judge {

ExperimentResult judge(const history::Setup& setup, const history::Events& events);

// What the driver must still do before the trials so far can be judged.
struct NextStep {
  bool control_failed = false;
  std::vector<std::string> verify;  // tasks of the last trial
  bool recheck = false;
  bool probe = false;
};
NextStep wanted(const history::Setup& setup, const history::Events& events);

// On the gateway, a first look at one task, which need not have closed, given its own events and
// those of a control.
struct Triage {
  bool wants_verify = false;
  bool failed_control = false;
  bool wants_recheck = false;
  std::optional<std::string> bad;  // hung, lost, corrupted, silent or past its retry budget
  // The rest is of a task that has closed.
  std::optional<std::string> unjudged;  // why, for a live task that met the fault
  std::optional<Duration> faulted_for;  // how long it took, if it met the fault
  std::optional<Verdict> live_control;  // its verdict, if it was seen whole
};
Triage triage(const history::Setup& setup, const history::Events& task,
              const history::Events& control);

// A result with no experiment in it yet.
RunResult run_result(const history::Header& header, const std::string& history_path);

// Judges a saved history. Throws UsageError for a file that is not one.
RunResult judge_file(const std::string& path);

}  // namespace squall::judge
