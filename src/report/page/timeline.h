#pragma once

#include <cstddef>

#include "judge/result.h"
#include "report/markup.h"

namespace squall::report {

// A figure with a lane for each dependency: the control, if given, above the task. They share a
// time scale unless that would shrink the control to a speck; then the control is magnified. Past
// `bytes` it draws the folded story in place of each call, and past that nothing.
Markup timeline(const judge::ExperimentResult& experiment, const judge::TaskResult* control,
                const judge::TaskResult& task, std::size_t bytes);

}  // namespace squall::report
