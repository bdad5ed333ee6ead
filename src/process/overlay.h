#pragma once

#include <optional>
#include <string>

#include "process/namespaces.h"

namespace squall::process {

// A mount namespace in which the folder looks as it does outside, and its changes go to
// `store`/changes. What it has `opened_inside` is that folder. Unset where the kernel allows no
// overlay there.
std::optional<Namespace> mount_overlay(const std::string& folder, const std::string& store);

}  // namespace squall::process
