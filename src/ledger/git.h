#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace squall::ledger {

// What git prints when run in `folder`, up to limits::file_bytes; unset if it fails or is not
// installed. A shell reads `arguments`.
std::optional<std::string> git(const std::string& folder, std::string_view arguments);

// Whether the folder is inside a checkout, even if git is not installed.
bool is_in_checkout(const std::string& folder);

}  // namespace squall::ledger
