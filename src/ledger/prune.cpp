#include "ledger/prune.h"

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace squall::ledger {

namespace fs = std::filesystem;

Pruned prune_histories(const std::string& state_folder,
                       std::chrono::system_clock::time_point cutoff) {
  std::error_code error;
  const auto check = [&](const fs::path& path) {
    if (error && error != std::errc::no_such_file_or_directory)
      throw RunError("cannot prune {}: {}", printable(path.string()), system_reason(error.value()));
  };
  const auto folder = state_folder + "/histories";
  const fs::directory_iterator entries(folder, error);
  check(folder);

  Pruned pruned;
  for (const auto& entry : entries) {
    if (entry.path().extension() != ".jsonl" || !entry.is_regular_file(error)) continue;
    const auto written = entry.last_write_time(error);
    if (error || std::chrono::file_clock::to_sys(written) >= cutoff) continue;
    const auto bytes = entry.file_size(error);
    if (fs::remove(entry.path(), error)) {
      ++pruned.histories;
      pruned.bytes += bytes;
    }
    check(entry.path());
  }
  return pruned;
}

}  // namespace squall::ledger
