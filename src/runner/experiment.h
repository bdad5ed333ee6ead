#pragma once

#include <functional>
#include <optional>

#include "runner/schedule.h"
#include "runner/trial.h"

namespace squall::runner {

struct ExperimentSpec {
  const plan::Experiment& experiment;  // with no fault, only a control is run
  const history::Setup& setup;         // gives the seed, and the trials of each variant
  tasks::AgentProfile& profile;
  std::optional<Variants> variants;   // by default, all that apply
  std::optional<int> enough_to_fail;  // with a failure in this many trials, the rest are skipped
  int controls = 1;                   // to run first; the judge may ask for more later
  // The log already holds a control from an earlier run, so only treatments are run.
  bool has_control = false;
  bool awaits_late_retries = true;  // as in tasks::TrackerSetup

  // Told of each trial before it starts: "treatment 2 of 4 (empty)".
  std::function<void(const std::string&)> on_trial = [](const std::string& /*trial*/) {};
  std::function<void()> after_trial = [] {};
  // Between trials, once the experiment has failed: the result so far.
  std::function<void(judge::Judgement)> on_failing;
};

// Runs the control, the treatments, and any further controls that the judge asks for. The log must
// already hold the experiment's start.
judge::Judgement run_experiment(RunContext& context, const ExperimentSpec& spec);

}  // namespace squall::runner
