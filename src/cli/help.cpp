#include <fmt/core.h>

#include "base/files.h"
#include "base/map_to.h"
#include "cli/command.h"
#include "cli/output_file.h"
#include "cli/reference.h"

namespace squall::cli {
namespace {

void write_man_pages(const std::string& folder) {
  if (folder.empty() || is_standard_output(folder))
    throw UsageError("--man needs a folder, since there is a page for each command");
  std::vector<Page> pages{program_page()};
  for (const auto& command : all_commands()) pages.push_back(page_of(command));
  const auto path_of = [&](const Page& page) {
    return fmt::format("{}/{}.1", folder, man_name(page));
  };
  for (const auto& page : pages) check_output(path_of(page));
  for (const auto& page : pages) write_output(path_of(page), man_page(page));
}

ExitCode help(const Arguments& arguments) {
  const auto name = arguments.one("COMMAND");
  const auto folder = arguments.one("--man");
  const auto path = arguments.one("--markdown");
  if (name && (folder || path))
    throw UsageError("--man and --markdown cover every command, so name none");
  if (path) check_output(*path);
  if (folder) write_man_pages(*folder);
  if (path) write_output(*path, markdown_reference());
  if (!folder && !path) print_help(name ? page_of(command_called(*name)) : program_page(), stdout);
  return ExitCode::ok;
}

Choices command_choices(const std::string& /*file*/) {
  return map_to<Choice>(all_commands(),
                        [](const auto& one) { return Choice{one.name, one.summary}; });
}

}  // namespace

Command help_command() {
  return {.name = "help",
          .summary = "Print a command's help, or write the man pages",
          .description = "`squall help COMMAND` is the same as `squall COMMAND --help`.",
          .options = {{.name = "COMMAND",
                       .help = "The command (default: list them all)",
                       .choices = command_choices},
                      {"--man", "DIR", "Write the man pages into this folder"},
                      {"--markdown", "PATH",
                       "Write the reference of all commands as one page; - is standard output"}},
          .examples = {"squall help run", "squall help --man ~/.local/share/man/man1"},
          .uses_file = false,
          .run = help};
}

}  // namespace squall::cli
