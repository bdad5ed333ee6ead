#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"

// What a file's trials touch beyond themselves.
namespace squall::explore {

// What each trial has to itself, beside a proxy and any workspace.
enum class Isolation { none, own_port, own_services };

// "calendar (https://calendar.example.com)" for each upstream that would be contacted, and is not
// plainly on this machine. No name is looked up.
std::vector<std::string> remote_upstreams(const plan::Plan& plan);

// Why two trials cannot run at once, as far as the file tells.
std::optional<std::string> shared_state(const plan::Plan& plan,
                                        Isolation isolation = Isolation::none);

}  // namespace squall::explore
