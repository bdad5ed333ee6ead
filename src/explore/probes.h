#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explore/call_inventory.h"
#include "faults/kind.h"

// The faults that explore tries: the columns of its grid. Each kind in faults/ lists its own.
namespace squall::explore {

using faults::Probe;

std::span<const Probe> call_probes();

// The probe's fault at the point, if it fits there. A latency's `delay` is left to the planner.
std::optional<plan::Fault> fault_at(const Probe& probe, const InjectionPoint& point,
                                    const plan::Plan& plan);

struct TaskProbe {
  const Probe* probe = nullptr;
  std::string field;  // a JSON pointer, where the fault names one
  plan::Fault fault;
};

// Each mutation that applies to the payload, and the duplicate.
std::vector<TaskProbe> task_probes(const plan::Task& task);

}  // namespace squall::explore
