#pragma once

#include <ctime>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "process/child.h"
#include "process/overlay.h"
#include "process/scratch_folder.h"

namespace squall::process {

// A stand-in for the user's folder, in which a trial's processes may change what they like. It is
// an overlay at the folder's own path where the kernel allows one, and else a copy elsewhere.
class Workspace {
 public:
  // Throws RunError.
  explicit Workspace(const std::string& folder);

  // Makes it the same as the user's folder. No process may be in it. Throws RunError.
  void reset();
  // Has the process run in it.
  void apply_to(Spec& spec) const;

  const std::string& folder() const { return folder_; }
  bool is_copy() const { return !copy_.empty(); }
  // Where a trial's processes find it.
  const std::string& path_in_trial() const { return is_copy() ? copy_ : folder_; }
  // Where squall does.
  std::string view() const;

  // The files that have been made, changed or removed since the reset, from the folder and in
  // order.
  std::vector<std::string> changed_files(
      const std::function<bool(std::string_view path)>& skips) const;
  // The same question for any of them, an empty folder included.
  bool has_changed(const std::function<bool(std::string_view path)>& skips) const;

 private:
  // Calls `found` with each file or folder that the trial has changed.
  void walk_changes(const std::function<bool(std::string_view path)>& skips,
                    const std::function<void(const std::string& path)>& found) const;
  std::optional<Namespace> new_overlay();
  void prepare_copy();
  std::string moved(const std::string& text) const;

  std::string folder_;
  ScratchFolder scratch_;
  std::string store_;  // of the overlay
  std::optional<Namespace> overlay_;
  std::string copy_;
  timespec reset_at_{};
};

// Whether the path is the folder's, or lies under it.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace squall::process
