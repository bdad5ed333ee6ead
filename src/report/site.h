#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "judge/result.h"
#include "ledger/status.h"
#include "report/changes.h"

namespace squall::report {

// An acceptance or retirement that is on record, and what has become of it.
struct Decision {
  enum class End { none, replaced, withdrawn };
  ledger::Acceptance terms;
  std::string at;  // UTC; empty if no ledger has it yet
  End end = End::none;

  // "in force", "lapsed", "retired", "replaced" or "withdrawn".
  std::string_view state(ledger::Date today) const;
};

// `stored` is what a ledger holds, with the times, and `in_force` what the acceptance file does.
std::vector<Decision> decisions_of(
    const std::vector<std::pair<ledger::Acceptance, std::string>>& stored,
    const std::vector<ledger::Acceptance>& in_force);

// All that the site tells.
struct SiteContent {
  std::vector<judge::RunResult> runs;      // oldest first; whole only where a page draws one
  std::vector<judge::RunResult> unlisted;  // older ones, on which a status still rests
  std::vector<Decision> decisions;         // all there have been, oldest first
  std::map<std::string, Changes> changes;  // by experiment, oldest first
  ledger::ExperimentStatuses standings;
  std::string file;  // the experiment file that `standings` is of; empty if not known
  ledger::Date today;

  // Null if the experiment has left the file, or the result is of another file.
  const ledger::ExperimentStatus* standing_of(const judge::ExperimentResult& result) const;
  // The changes that this run made, and the last change of each experiment; both ranked.
  Changes changes_by(const judge::RunResult& run) const;
  Changes latest_changes() const;
};

// As much of the run as a list, a history or the feed shows. Its tasks are only samples.
judge::RunResult brief_of(const judge::RunResult& run);

// Gives the runs to `take`, oldest first.
using EachRun = std::function<void(const std::function<void(judge::RunResult)>& take)>;

// `path` is relative, and never leaves the site's folder.
using WriteFile = std::function<void(const std::string& path, const std::string& text)>;

// index.html, feed.xml, experiments/NAME.html and runs/ID.html, with JSON beside each page. The
// index comes last, so that it never links to a page that is not there yet. `content` has no runs:
// they come from `each_run`, and only a brief of each is kept. Returns how many there were.
std::size_t write_site(SiteContent content, const EachRun& each_run, const WriteFile& write);

}  // namespace squall::report
