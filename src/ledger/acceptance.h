#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/date.h"
#include "ledger/outcome.h"

namespace squall::ledger {

// How to run an experiment so that a pass means its failure is gone.
struct Rerun {
  std::uint64_t seed = 0;
  int trials = 1;

  bool is_met_by(std::uint64_t its_seed, int its_trials) const {
    return its_seed == seed && its_trials >= trials;
  }
  bool operator==(const Rerun&) const = default;
};

// An entry of squall.accepted.yaml.
struct Acceptance {
  std::string experiment;
  std::string fingerprint;
  std::string by;
  std::string reason;
  Date until;  // inclusive
  std::vector<Failure> accepts;
  std::optional<Rerun> rerun;  // lets a checkout with no ledger replay the failure

  bool operator==(const Acceptance&) const = default;
};

// The acceptance file beside the experiment file in `folder`.
std::string acceptance_path(const std::string& folder);

// Null if there is none.
const Acceptance* find_acceptance(const std::vector<Acceptance>& acceptances,
                                  std::string_view experiment, std::string_view fingerprint);

// Both throw UsageError with FILE:LINE:COLUMN. A missing file holds no acceptances.
std::vector<Acceptance> parse_acceptances(std::string_view text, const std::string& file);
std::vector<Acceptance> load_acceptances(const std::string& file);

// The text with the entry added, or put in place of the one for the same experiment and
// fingerprint, whose comments move above it. Every other byte stays.
std::string with_acceptance(std::string_view text, const std::string& file,
                            const Acceptance& entry);

// Does that to the file, taking turns with other processes.
void save_acceptance(const std::string& file, const Acceptance& entry);

}  // namespace squall::ledger
