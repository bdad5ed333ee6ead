#pragma once

#include <set>
#include <string>
#include <vector>

#include "explore/observation.h"
#include "plan/plan.h"

// The distinct calls of an agent, from its controls.
namespace squall::explore {

// A place where a fault can strike: one call, at one stage of the task.
struct InjectionPoint {
  plan::CallPattern call;
  Step step;
  int after = 0;    // calls that match the pattern and come first
  int ordinal = 1;  // among the calls with this pattern
  int times = 1;
  bool opens_task = false;  // no call comes before it
  bool opens_dependency = false;
  bool after_read = false;  // of a model's call: what the last call to a tool was
  bool after_write = false;
  bool before_tool = false;  // of a model's call: its answer led to one

  // "model POST /chat/completions #3"
  std::string title() const;
};

// The pattern that finds this call again in another run. Whatever may be an id or a secret, or
// could mean something in a file, becomes `*`.
plan::CallPattern pattern_of(const plan::CallName& name, const protocols::Protocol& protocol);

// In the order of the calls. Repeats of a call are one point, unless an effect lies between them or
// follows only one of them.
std::vector<InjectionPoint> points_of(const plan::Plan& plan, const std::vector<Step>& steps);

struct CallInventory {
  std::vector<InjectionPoint> points;
  std::set<std::string> steady;    // patterns that every control had
  std::set<std::string> unsteady;  // patterns that only some controls had
  bool erratic = false;            // no two controls made the same calls
  Duration took{};                 // the longest control
  int writes = 0;                  // the most that one control made
  int model_calls = 0;
};

CallInventory inventory_of(const plan::Plan& plan, const std::vector<Observation>& controls);

}  // namespace squall::explore
