#pragma once

#include <optional>
#include <string>
#include <string_view>

// The gateway's secrets: its admin token, and the salt of its digests.
namespace squall::gateway {

// Reads the variable `name`. Throws UsageError for a token that cannot go in an HTTP header.
std::optional<std::string> token_in_environment(const char* name);

// What a command sends: SQUALL_ADMIN_TOKEN, else SQUALL_TOKEN, else the one in the state folder.
std::optional<std::string> callers_token(const std::string& state_folder);

// SQUALL_ADMIN_TOKEN, else the one in the state folder.
std::optional<std::string> find_token(const std::string& state_folder);

// Like find_token, for the gateway itself. If there is no token, or others can read the file, a new
// one is written. Throws RunError.
std::string establish_token(const std::string& state_folder);

// Salts digests with a private file in the folder, made if it is missing, so that a key gives the
// same task id after a restart. Where there can be no such file, the process's own salt stays.
void keep_salt(const std::string& state_folder);

}  // namespace squall::gateway
