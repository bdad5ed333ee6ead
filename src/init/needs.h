#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "init/inferred_plan.h"
#include "init/options.h"
#include "judge/trial.h"

// Whether the task needs a dependency, or only happens to call it.
namespace squall::init {

// The words that a call must have taken from the task: those of its payload and its arguments.
std::vector<std::string> words_of_task(const InitOptions& options);

// Adds what one control shows of the dependency.
void weigh_control(const judge::TaskHistory& control, InferredDependency& found);

// Whether the task of a trial in which that dependency failed went otherwise than the control.
bool ends_differently(const history::Setup& setup, const judge::Trial& control,
                      const judge::Trial& failing, std::string_view dependency);

}  // namespace squall::init
