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

// Says which failures of one version of an experiment no longer count.
struct Retirement {
  std::string at;                 // UTC; covers all earlier failures, in any ledger
  std::vector<std::string> runs;  // also covered, in case the clocks disagreed

  bool operator==(const Retirement&) const = default;
};

// An entry of squall.accepted.yaml: an acceptance, or with `retired` a retirement.
struct Acceptance {
  std::string experiment;
  std::string fingerprint;
  std::string by;
  std::string reason;
  Date until;  // inclusive; a retirement never lapses, and has its own day here
  std::vector<Failure> accepts;
  std::optional<Rerun> rerun;  // lets a checkout with no ledger replay the failure
  std::optional<Retirement> retired;

  // The file has one acceptance and one retirement, at most, for a version of an experiment.
  bool replaces(const Acceptance& other) const {
    return experiment == other.experiment && fingerprint == other.fingerprint &&
           retired.has_value() == other.retired.has_value();
  }
  bool operator==(const Acceptance&) const = default;
};

// The acceptance file beside the experiment file in `folder`.
std::string acceptance_path(const std::string& folder);

// Null if there is none. A retirement is not one.
const Acceptance* find_acceptance(const std::vector<Acceptance>& acceptances,
                                  std::string_view experiment, std::string_view fingerprint);

// The retirement that covers this failure; null if there is none.
const Acceptance* find_retirement(const std::vector<Acceptance>& acceptances,
                                  const Outcome& failure);

// Both throw UsageError with FILE:LINE:COLUMN. A missing file holds no acceptances.
std::vector<Acceptance> parse_acceptances(std::string_view text, const std::string& file);
std::vector<Acceptance> load_acceptances(const std::string& file);

// Returns the text with the entry added. If it replaces an older entry, that entry's comments move
// above it. No other byte changes.
std::string with_acceptance(std::string_view text, const std::string& file,
                            const Acceptance& entry);

// Applies with_acceptance to the file, under a lock against other processes.
void save_acceptance(const std::string& file, const Acceptance& entry);

using Notes = std::vector<std::string>;

// Whether the acceptance, which may be null, covers all the failures today. Adds a note if it has
// lapsed, lapses soon, or covers only some.
bool covers(const Acceptance* acceptance, const std::vector<Failure>& failures, Date today,
            Notes& notes);

// "Retired by ops on 2030-03-31: the reason".
std::string describe_retirement(const Acceptance& retirement);

}  // namespace squall::ledger
