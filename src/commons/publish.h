#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commons/store.h"

namespace squall::commons {

// What `squall publish` sends.
struct Publication {
  judge::RunResult run;
  // All of the acceptance file; unset to say nothing of it.
  std::optional<std::vector<ledger::Acceptance>> acceptances;
};

std::string publication_text(const Publication& publication);
// Throws UsageError.
Publication publication_from(std::string_view text);

struct Receipt {
  Number entry = 0;
  bool created = false;  // false: the run was there already
  int acceptances = 0;   // that were added or withdrawn
};

// Throws Refused.
Receipt publish(ProjectWriter& writer, const Author& author, const Publication& publication);

// The steps of that, for what is already known to be sound.
// The entry that has the run already. An earlier state of a run that was unfinished does not count.
std::optional<Number> entry_for(const ProjectReader& reader, const judge::RunResult& run);
Number add_run(ProjectWriter& writer, const Author& author, const judge::RunResult& run);
// An acceptance that was replaced or withdrawn comes back only if `revives`.
bool add_acceptance(ProjectWriter& writer, const Author& author,
                    const ledger::Acceptance& acceptance, bool revives);
void withdraw(ProjectWriter& writer, const Author& author, const std::string& experiment,
              const std::string& key);

}  // namespace squall::commons
