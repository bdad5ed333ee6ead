#pragma once

#include "cli/command.h"
#include "explore/explore.h"

// Exploring makes real calls and real writes. These functions say how many, and ask for consent if
// an upstream is not local.
namespace squall::cli {

// Call before anything runs. Returns whether to ask again once the writes have been counted. Throws
// if consent is needed and not given.
bool ask_first(const Arguments& arguments, const plan::Plan& plan);

// Prints the forecast and, if `asks`, asks for consent. Returns whether to go on.
bool tell_forecast(const explore::Forecast& forecast, Duration budget, bool asks);

}  // namespace squall::cli
