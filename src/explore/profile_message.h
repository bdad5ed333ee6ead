#pragma once

#include <string>
#include <string_view>

#include "tasks/agent_profile.h"

// What a job's process has learned of the agent, as one line for its parent.
namespace squall::explore {

std::string profile_text(const tasks::AgentProfile& profile);
tasks::AgentProfile profile_from(std::string_view text);

}  // namespace squall::explore
