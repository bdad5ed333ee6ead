#pragma once

#include <string>
#include <vector>

#include "commons/entry.h"
#include "ledger/status.h"
#include "report/changes.h"

namespace squall::commons {

// As much of one experiment's past as its status depends on. It has a bounded size, which is what
// keeps the index as quick for a long record as for a short one.
struct StatusSummary {
  struct InForce {
    std::string key;
    ledger::Acceptance acceptance;
  };
  // A pass that fixed a failure, whether or not it said so.
  struct Fix {
    std::string run;
    judge::RunLink fixes;
  };
  std::string name;
  std::vector<ledger::Outcome> outcomes;  // oldest first
  std::vector<InForce> acceptances;
  std::vector<Fix> fixes;   // as many as a page lists runs
  report::Changes changes;  // likewise

  // Takes outcomes in any order; each replaces any of the same run. Passes are settled again here,
  // since a fresh checkout cannot know that it fixed something.
  void add(std::vector<ledger::Outcome> more);
  // Whether the run's failure looks unfixed, but later runs that may have fixed it were dropped.
  bool may_have_forgotten_fix_of(const std::string& run) const;
  bool is_latest(const std::string& run) const;
  // Whether no run of the experiment is known to have come after this one.
  bool has_none_after(const judge::RunResult& run) const;
  // Call it once the entry has been taken in.
  void note_change_by(const Entry& entry);
  void accept(const Entry& entry);
  void withdraw(const std::string& key);
  bool holds(const std::string& key) const;
  // The status of the version of the experiment that ran last.
  ledger::ExperimentStatus status(ledger::Date today) const;
};

std::string summary_text(const StatusSummary& summary);
StatusSummary summary_from(std::string_view text);

}  // namespace squall::commons
