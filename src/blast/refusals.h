#pragma once

#include <optional>
#include <string>

#include "plan/plan.h"

namespace squall::blast {

// What the running gateway has seen, which the file cannot tell.
struct Observed {
  bool spans = false;  // root spans arrive
  bool acks = false;   // the worker acknowledges its messages
};

// Why the gateway will not arm the experiment, and what would change that.
std::optional<std::string> refusal(const plan::Plan& plan, const plan::Experiment& experiment,
                                   const Observed& observed);

// "at most 20 tasks, 1 at a time: 1% of live tasks, and as many again as the control"
std::string describe(const plan::BlastRadius& radius, std::optional<int> slice = std::nullopt);

// Why no proxy can tell by this key which calls are squall's, if none can.
std::optional<std::string> why_unroutable(const plan::Key& key);

// With `percent`, canaries are sent only on a schedule.
bool sends_canaries(const plan::BlastRadius& radius);

// Why the experiment cannot run beside one that `by` has armed, if it cannot.
std::optional<std::string> clash(const plan::Experiment& experiment, const plan::Experiment& armed,
                                 const std::string& by);

}  // namespace squall::blast
