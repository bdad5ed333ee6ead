#pragma once

#include <string>

#include "judge/result.h"
#include "report/site.h"

// Results like those of the example's scheduler, written out so that no agent has to run.
namespace squall::report::samples {

judge::ExperimentResult retry_storm(int attempts = 47);
judge::ExperimentResult under_load(int tasks = 10);
judge::ExperimentResult corrupt_variants();
judge::ExperimentResult false_success();
judge::ExperimentResult double_write();
judge::ExperimentResult failed_control();
// The retry storm's experiment, on an agent that gives up and escalates.
judge::ExperimentResult escalated();

judge::RunResult run_of(std::vector<judge::ExperimentResult> experiments, int day = 1);
judge::RunResult full_run();
// The retry storm, a double write and a pass, in an exploration that its budget cut short.
judge::RunResult explored();

// Every kind of experiment, with `text` in every field that a user or an agent can fill.
judge::RunResult run_saying(const std::string& text);

// calendar-down goes open, accepted, weakened, restored and fixed, over five runs.
SiteContent long_record();

}  // namespace squall::report::samples
