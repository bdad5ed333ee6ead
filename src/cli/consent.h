#pragma once

#include "cli/command.h"
#include "explore/explore.h"

// Exploring makes real calls and real writes, so it says how many, and asks where they go far.
namespace squall::cli {

// Returns whether a person is to be asked again, once the writes have been counted. Throws where
// nothing may run.
bool ask_first(const Arguments& arguments, const plan::Plan& plan);

// Returns whether to go on.
bool tell_forecast(const explore::Forecast& forecast, Duration budget, bool asks);

}  // namespace squall::cli
