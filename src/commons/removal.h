#pragma once

#include <string>

#include "commons/store.h"

namespace squall::commons {

struct Removed {
  Number entry = 0;    // the mark
  Number entries = 0;  // that had the text
  Number kept = 0;     // that still have it in an author's name, a run's id or an experiment's name
};

// Puts "[removed by entry N]" wherever the project has a line of the text, and appends entry N,
// which says who did that and why. It also reaches the ledger's own rows for the project's runs and
// acceptances, and the entries that `intake_project` made of them. One that was cut short is
// finished by doing it again. Throws Refused.
Removed remove_text(const ProjectReader& reader, const std::string& intake_project,
                    const Author& author, const std::string& text, const std::string& reason);

}  // namespace squall::commons
