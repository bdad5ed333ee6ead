#include "ledger/prune.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/flags.h"
#include "loader/load.h"

namespace squall::cli {
namespace {

ExitCode prune(const Arguments& arguments) {
  const auto age = *given_age(arguments, "--older-than");
  const auto plan = loader::load(arguments.file, loader::Use::record);
  const auto pruned =
      ledger::prune_histories(plan.state_folder(), std::chrono::system_clock::now() - age);
  write_file("-", fmt::format("Removed {} ({} KiB). Results, findings and acceptances are kept.\n",
                              counted(pruned.histories, "history file"),
                              (pruned.bytes + limits::kib - 1) / limits::kib));
  return ExitCode::ok;
}

}  // namespace

Command prune_command() {
  return {.name = "prune",
          .summary = "Remove old histories",
          .description =
              "It removes files from `.squall/histories/`. The results, findings and acceptances "
              "are kept, but `squall judge` can no longer read those runs.",
          .options = {required({"--older-than", "DURATION",
                                "Remove those last written longer ago than this, such as 90d"}),
                      ledger_option()},
          .examples = {"squall prune --older-than 90d"},
          .run = prune};
}

}  // namespace squall::cli
