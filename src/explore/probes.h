#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explore/call_inventory.h"
#include "plan/plan.h"

// The faults that explore tries: the columns of its grid.
namespace squall::explore {

struct Probe {
  // What makes two points differ for it. Only the first of points that do not is tried.
  enum class Scope { stage, call, direction };

  std::string_view name;
  std::string_view group;
  std::string_view family;  // its members meet the same code in most agents
  int rank = 0;             // the likeliest to find something is the lowest
  Scope scope = Scope::call;
  std::string_view follows;  // the probe at the same point whose outcome decides or shapes this one
  std::string_view situation;  // `{}` is the call
  std::string_view question;
};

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
