#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace squall::gateway {

std::string token_path(const std::string& state_folder);

// Throws UsageError for one that cannot go in a header.
std::optional<std::string> token_in_environment(const char* name);

// What a command sends: SQUALL_ADMIN_TOKEN, else SQUALL_TOKEN, else the one in the state folder.
std::optional<std::string> callers_token(const std::string& state_folder);

// SQUALL_ADMIN_TOKEN, else the one in the state folder.
std::optional<std::string> find_token(const std::string& state_folder);

// The same, for the gateway: where there is none, or others can read the file, a new one is
// written. Throws RunError.
std::string establish_token(const std::string& state_folder);

// Takes the same time wherever they differ.
bool same_token(std::string_view given, std::string_view token);

}  // namespace squall::gateway
