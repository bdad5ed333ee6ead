#pragma once

#include <functional>
#include <string>
#include <vector>

#include "judge/result.h"
#include "ledger/ledger.h"

namespace squall::report {

// All that the site tells.
struct SiteContent {
  std::vector<judge::RunResult> runs;           // oldest first
  std::vector<ledger::Acceptance> acceptances;  // all there have been, oldest first
  ledger::Standings standings;
  ledger::Date today;
};

// `path` is relative, and never leaves the site's folder.
using WriteFile = std::function<void(const std::string& path, const std::string& text)>;

// index.html, feed.xml, experiments/NAME.html and runs/ID.html, with JSON beside each page. The
// index comes last, so that it never links to a page that is not there yet.
void write_site(const SiteContent& content, const WriteFile& write);

}  // namespace squall::report
