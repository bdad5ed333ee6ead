#pragma once

#include <string>
#include <vector>

#include "explore/call_inventory.h"
#include "explore/results.h"
#include "explore/worker_pool.h"

// Runs with no fault, which show what there is to explore and whether it can be judged.
namespace squall::explore {

struct ControlResults {
  Trace control;  // lent to each case
  CallInventory inventory;
  int jobs = 1;
  std::vector<std::string> notes;
};

Case control_case();

// Throws Stop, once `results` has the evidence, for an agent that cannot be explored.
ControlResults run_controls(const plan::Plan& plan, int jobs, WorkerPool& pool, Results& results);

}  // namespace squall::explore
