#pragma once

#include <string>
#include <string_view>

// Writes reports. A report may replace an earlier report or an empty file, but nothing else.
namespace squall::cli {

// Call before the work. Throws UsageError where write_output is sure to fail.
void check_output(const std::string& path);

// As write_file, but throws UsageError rather than replace anything else.
void write_output(const std::string& path, std::string_view text);

}  // namespace squall::cli
