#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace squall::plan {

// What may stand between double braces in the task's payloads, URL, headers and command.
std::vector<std::string> placeholder_names(const Task& task);

// What a person would read of a turn's payload: its text, or a JSON document's longest string.
std::string words_of_turn(const std::string& payload);

}  // namespace squall::plan
