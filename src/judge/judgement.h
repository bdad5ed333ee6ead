#pragma once

#include <optional>
#include <vector>

#include "history/setup.h"
#include "judge/learned_write.h"
#include "judge/result.h"
#include "judge/ruling.h"

namespace squall::judge {

// What the judge makes of an experiment. report::in_words turns it into a finished result.
struct Judgement {
  history::Setup setup;
  ExperimentResult result;  // with no reason or advice yet, for itself or for its tasks
  Reason reason;
  std::vector<Reason> task_reasons;   // in the order of `result.tasks`
  std::vector<LearnedWrite> learned;  // from the controls, whether or not `effects` are declared
  std::vector<std::string> files;     // that every control changed
  int controls = 0;                   // how many those were learned from
  std::optional<Reason> note;         // on live tasks that the verdict leaves out
};

// The dependency that a call or a pattern begins with, or null.
const history::DependencySetup* dependency_of(const history::Setup& setup, std::string_view call);

struct JudgedRun {
  RunResult run;  // with no experiment in it yet
  std::vector<Judgement> experiments;
};

}  // namespace squall::judge
