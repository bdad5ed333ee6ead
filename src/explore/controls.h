#pragma once

#include <string>
#include <vector>

#include "explore/crew.h"
#include "explore/findings.h"
#include "explore/survey.h"

// Runs with no fault, which show what there is to explore and whether it can be judged.
namespace squall::explore {

struct Groundwork {
  Trace control;  // lent to each case
  Survey survey;
  int jobs = 1;
  std::vector<std::string> notes;
};

Case control_case();

// Throws Stop, once `findings` has the evidence, for an agent that cannot be explored.
Groundwork run_controls(const plan::Plan& plan, int jobs, Crew& crew, Findings& findings);

}  // namespace squall::explore
