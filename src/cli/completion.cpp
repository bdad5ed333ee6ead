
#include "base/files.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/command.h"
#include "cli/embedded.h"

namespace squall::cli {
namespace {

enum class Shell { bash, zsh, fish };
constexpr std::string_view words(Shell) { return "bash zsh fish"; }

ExitCode completion(const Arguments& arguments) {
  const auto given = *arguments.one("SHELL");
  // $SHELL is a path.
  const auto shell = from_word<Shell>(split(given, '/').back());
  if (!shell)
    throw UsageError("there is no completion for \"{}\"; there is for {}", printable(given),
                     join(all_words<Shell>(), ", "));
  write_file("-", shell == Shell::bash  ? embedded::squall_bash
                  : shell == Shell::zsh ? embedded::squall_zsh
                                        : embedded::squall_fish);
  return ExitCode::ok;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the tab completion script for a shell",
          .description =
              "The shell then completes commands, flags, paths, findings, and the names in the "
              "experiment file. The script asks squall for them each time, so it need not be "
              "renewed after an upgrade. The package and `make install` put it in place already.",
          .options = {{.name = "SHELL",
                       .help = "`bash`, `zsh` or `fish`",
                       .required = true,
                       .choices = one_of(all_words<Shell>())}},
          .examples = {"source <(squall completion bash)", "source <(squall completion zsh)",
                       "squall completion fish | source"},
          .uses_file = false,
          .run = completion};
}

}  // namespace squall::cli
