#pragma once

#include <cstdint>
#include <string>

#include "history/setup.h"

// Who runs an experiment, and on which code.
namespace squall::cli {

// SQUALL_USER, else the CI system's actor, else git's user.name in `folder`, else the login.
std::string who_is_running(const std::string& folder);

// The commit checked out in `folder`, with "-dirty" where tracked files differ from it. Empty
// outside a git checkout.
std::string agent_commit(const std::string& folder);

// For a run that starts now.
history::Header new_header(const std::string& folder, std::uint64_t seed);

}  // namespace squall::cli
