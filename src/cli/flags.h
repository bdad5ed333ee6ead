#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "base/url.h"
#include "cli/command.h"

// The values of flags. Each is empty where its flag was not given, and a bad one throws UsageError.
namespace squall::cli {

std::optional<int> given_count(const Arguments& arguments, const std::string& flag, int most);
std::optional<Duration> given_duration(const Arguments& arguments, const std::string& flag,
                                       Duration least = 1us);
// A duration, or any number of days.
std::optional<Duration> given_age(const Arguments& arguments, const std::string& flag);
std::optional<std::uint64_t> given_seed(const Arguments& arguments);
Address given_address(const Arguments& arguments, const std::string& flag, std::string_view usual);

// Beside the experiment file, which need not exist.
std::string folder_of(const Arguments& arguments);
std::string state_folder_of(const Arguments& arguments);

// For a command that squall suggests: "", or the flag and its value after a space.
std::string file_flag(const std::string& file);
std::string admin_flag(const Arguments& arguments);

}  // namespace squall::cli
