#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ledger/status.h"

namespace squall::report {

// An experiment's move from one status to another.
struct Change {
  std::string experiment;
  std::optional<judge::Status> from;  // unset: it was new
  std::optional<judge::Status> to;    // unset: it was retired
  std::string at;                     // UTC; empty if nothing on record made the change
  std::string run;                    // the run that made it, if one did
  std::int64_t entry = 0;             // the commons' entry that made it

  // A new experiment that passes is no news.
  bool is_news() const;
};
using Changes = std::vector<Change>;

// Appends `next` to one experiment's changes, and fills in its `from`, unless the status stays as
// it was. A pass after a fix is no change. `next` replaces what an earlier state of its run did.
void note_change(Changes& changes, Change next);

// The same, with `to` taken from the experiment's status. One that has not run changes nothing.
void note_status(Changes& changes, const ledger::ExperimentStatus& status, Change next = {});

// Regressions first, and then the newest.
void rank_changes(Changes& changes);

// "token-expires: fixed → open", and its two sides.
std::string describe(const Change& change);
std::string_view word_before(const Change& change);
std::string_view word_after(const Change& change);

}  // namespace squall::report
