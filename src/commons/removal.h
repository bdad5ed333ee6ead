#pragma once

#include <string>

#include "commons/store.h"

namespace squall::commons {

struct Removed {
  Number entry = 0;    // the entry that records the removal
  Number entries = 0;  // how many entries had the text
  Number kept = 0;     // how many still have it in a name or an id, which are never changed
};

// Puts "[removed by entry N]" wherever the project has a line of the text, and appends entry N,
// which says who did that and why. It also reaches the ledger's own rows for the project's runs and
// acceptances, and the entries that `intake_project` made of them. An interrupted removal is
// completed by repeating it. Throws Refused.
Removed remove_text(const ProjectReader& reader, const std::string& intake_project,
                    const Author& author, const std::string& text, const std::string& reason);

}  // namespace squall::commons
