#pragma once

#include <optional>
#include <string>

#include "base/fd.h"

namespace squall::process {

// A mount namespace in which a folder looks as it does outside, and its changes go elsewhere. It
// lasts while this, or a process in it, does.
struct Overlay {
  Fd user_namespace;  // closed where squall needed none
  Fd mount_namespace;
  Fd view;  // the folder, as seen in there
};

// The changes go to `store`/changes. Unset where the kernel allows no overlay there.
std::optional<Overlay> mount_overlay(const std::string& folder, const std::string& store);

}  // namespace squall::process
