#pragma once

#include <functional>
#include <string>
#include <vector>

#include "judge/result.h"
#include "ledger/status.h"

namespace squall::report {

// All that the site tells.
struct SiteContent {
  std::vector<judge::RunResult> runs;           // oldest first; whole only where a page draws one
  std::vector<ledger::Acceptance> acceptances;  // all there have been, oldest first
  ledger::ExperimentStatuses standings;
  ledger::Date today;
};

// As much of the run as a list, a history or the feed shows.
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
