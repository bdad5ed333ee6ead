#pragma once

#include <string>
#include <vector>

#include "explore/casebook.h"
#include "explore/census.h"
#include "explore/crew.h"

// Runs with no fault, which show what there is to explore and whether it can be judged.
namespace squall::explore {

struct Groundwork {
  Trace control;  // lent to each case
  Census census;
  int jobs = 1;
  std::vector<std::string> notes;
};

Case control_case();

// Throws Stop, once `casebook` has the evidence, for an agent that cannot be explored.
Groundwork run_controls(const plan::Plan& plan, int jobs, Crew& crew, Casebook& casebook);

}  // namespace squall::explore
