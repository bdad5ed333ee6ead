#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commons/store.h"

namespace squall::commons {

// What `squall publish` sends.
struct Publication {
  judge::RunResult run;
  // The whole acceptance file. If unset, the commons' acceptances stay as they are.
  std::optional<std::vector<ledger::Acceptance>> acceptances;
};

std::string publication_text(const Publication& publication);
// Throws UsageError.
Publication publication_from(std::string_view text);

struct Receipt {
  Number entry = 0;
  bool created = false;  // false: the run was there already
  int acceptances = 0;   // that were added or withdrawn
  // Experiments whose acceptance in the file differs from the commons', and was not taken.
  std::vector<std::string> not_updated;
};

// Throws Refused.
Receipt publish(ProjectWriter& writer, const Author& author, const Publication& publication);

// The steps of publish(), for input that is already validated. entry_for returns the entry that
// already holds this run, not counting an earlier, unfinished state of it.
std::optional<Number> entry_for(const ProjectReader& reader, const judge::RunResult& run);
Number add_run(ProjectWriter& writer, const Author& author, const judge::RunResult& run);
// An acceptance that was replaced or withdrawn comes back only if `revives`.
bool add_acceptance(ProjectWriter& writer, const Author& author,
                    const ledger::Acceptance& acceptance, bool revives);
void withdraw(ProjectWriter& writer, const Author& author, const std::string& experiment,
              const std::string& key);

}  // namespace squall::commons
