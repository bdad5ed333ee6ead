#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace squall::process {

// Two versions of a folder. Files count as the same if their type, size, permissions and time of
// modification are. Every path that is passed on is relative.
struct FolderDiff {
  std::string original;
  std::string changed;
  std::string touched;  // has the name of all that may be new or changed; `changed` will do
  std::function<bool(std::string_view path)> skips;

  // `found` is told of what only one has, or what differs. A folder that only one has is one path.
  void walk(const std::function<void(const std::string& path)>& found,
            const std::string& folder = "") const;
};

// The regular files and links at or under that path.
void each_file(const std::string& root, const std::string& path,
               const std::function<bool(std::string_view path)>& skips,
               const std::function<void(const std::string& path)>& found);

// Copies a file or a folder to a place that is free. What cannot be read is left out, and a socket
// or a device becomes a link to the original. Throws RunError.
void copy_exactly(const std::string& from, const std::string& to);

}  // namespace squall::process
