#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace squall::ledger {

struct Pruned {
  std::size_t histories = 0;
  std::uintmax_t bytes = 0;
};

// Removes the histories last written before the cutoff. The ledger is not touched, so results,
// findings and acceptances all stay. Throws RunError.
Pruned prune_histories(const std::string& state_folder,
                       std::chrono::system_clock::time_point cutoff);

}  // namespace squall::ledger
