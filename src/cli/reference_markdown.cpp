#include <fmt/core.h>

#include "base/text.h"
#include "cli/reference.h"

namespace squall::cli {
namespace {

std::string markdown_table(std::string_view heading, const std::vector<Term>& terms) {
  auto text = fmt::format("| {} | Meaning |\n|---|---|\n", heading);
  for (const auto& term : terms)
    text += fmt::format("| `{}` | {} |\n", term.name, replace_all(term.meaning, "|", R"(\|)"));
  return text + "\n";
}

std::string markdown_command(const Command& command) {
  const auto page = page_of(command);
  auto text = fmt::format("### {}\n\n`{}`\n\n{}. {}\n\n", page.name, page.usage, page.summary,
                          page.description);
  // The flags that every command takes stand once, at the top.
  std::vector<Term> own;
  for (const auto& list : page.inputs)
    for (const auto& term : list.terms)
      if (!term.name.starts_with("-f,") && !term.name.starts_with("-h,")) own.push_back(term);
  text += markdown_table("Argument", own);
  for (const auto& example : page.examples) text += fmt::format("- `{}`\n", example);
  return text + "\n";
}

}  // namespace

std::string markdown_reference() {
  const auto program = program_page();
  std::string text =
      "<!-- Written by `squall help --markdown docs/commands.md`, from the files in src/cli. "
      "-->\n\n"
      "# Commands\n\n"
      "`squall help COMMAND` and `man squall-COMMAND` say the same as this page.\n\n"
      "| Command | Does |\n|---|---|\n";
  std::vector<std::string> judging;
  for (const auto& command : all_commands()) {
    text += fmt::format("| [`{0}`](#squall-{0}) | {1} |\n", command.name, command.summary);
    if (command.judges) judging.push_back("`" + command.name + "`");
  }
  text += "\nEvery command takes `-f` and `-h`.\n\n" +
          markdown_table("Flag", program.inputs.front().terms);
  for (const auto& group : command_groups()) {
    text += fmt::format("## {}\n\n", group.title);
    for (const auto& command : group.commands) text += markdown_command(command);
  }
  text += fmt::format("## Exit codes\n\nOf the commands that judge ({}):\n\n{}Of the others:\n\n{}",
                      join(judging, ", "), markdown_table("Code", program.exit_codes.terms),
                      markdown_table("Code", page_of(check_command()).exit_codes.terms));
  text += "## Environment\n\n" + markdown_table("Variable", program.environment.terms);
  text += "## Files\n\n" + markdown_table("File", program.files.terms);
  text.pop_back();
  return text;
}

}  // namespace squall::cli
