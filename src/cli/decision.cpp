#include "cli/decision.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/files.h"
#include "base/map_to.h"
#include "base/text.h"
#include "ledger/ledger.h"

namespace squall::cli {

// Line breaks are kept. Other control characters are escaped, for YAML and for terminals.
std::string statement(const Arguments& arguments, const std::string& flag,
                      std::string_view advice) {
  const auto given = replace_all(arguments.one(flag).value_or(""), "\r\n", "\n");
  if (given.size() > limits::acceptance_text_bytes)
    throw UsageError("{} is longer than {} bytes; shorten it, and link to the rest", flag,
                     limits::acceptance_text_bytes);
  const auto text = join(map_to<std::string>(split(trim(given), '\n'), printable), "\n");
  if (trim(text).empty()) throw UsageError("{} is empty; {}", flag, advice);
  return std::string(trim(text));
}

void record_decision(const Arguments& arguments, const plan::Plan& plan,
                     const std::vector<ledger::Acceptance>& entries, const std::string& summary) {
  const auto file = ledger::acceptance_path(plan.folder);
  for (const auto& entry : entries) ledger::save_acceptance(file, entry);
  write_file("-", fmt::format("{}Commit {}, so that reviewers and CI see it.\n", summary,
                              printable(file)));
  try {
    for (const auto& entry : entries)
      ledger::Ledger(plan.state_folder(), arguments.ledger).add(entry);
  } catch (const Error& error) {
    fmt::print(stderr, "squall: {}. The {} holds, and the next run will record it.\n", error.what(),
               entries.front().retired ? "retirement" : "acceptance");
  }
}

}  // namespace squall::cli
