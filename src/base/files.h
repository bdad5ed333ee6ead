#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace squall {

class Regex;

// Both throw UsageError for a file that cannot be read or is longer than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit);
std::optional<std::string> read_file_if_present(const std::string& path, std::size_t limit);

// Neither throws: a path that cannot be examined counts as missing.
bool path_exists(const std::string& path);
bool is_plain_file(const std::string& path);

// "-", or another name for it such as /dev/stdout.
bool is_standard_output(std::string_view path);

// Replaces the file atomically, so a failure leaves the old content. Missing folders are made;
// links and permissions are kept. Standard output, a device or a pipe is written in place. Throws
// RunError.
void write_file(const std::string& path, std::string_view text);

// Makes a file that must not exist yet. Returns 0, or an errno and leaves no file of its own.
int create_file(const std::string& path, std::string_view text, unsigned permissions = 0666);

// Throws UsageError if write_file is sure to fail, so that a command can fail before a long run.
void check_writable(const std::string& path);

// Throws UsageError where write_file would destroy a file that squall did not write: one that is
// not empty, and whose beginning `own` does not match.
void refuse_foreign_file(const std::string& path, const Regex& own);

// Makes the folder, with a .gitignore that keeps all of it out of git. Throws RunError.
void make_state_folder(const std::string& folder);

}  // namespace squall
