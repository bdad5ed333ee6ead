#include "cli/command.h"

#include <fmt/core.h>

#include "base/map_to.h"
#include "base/text.h"
#include "loader/load.h"

namespace squall::cli {
namespace {

Option file_option() {
  return {"-f, --file", "FILE",
          fmt::format("The experiment file (default {})", loader::default_file)};
}

Option help_option() { return switch_option("-h, --help", "Print the help"); }

}  // namespace

Offer one_of(const std::vector<std::string>& words) {
  return [words](const std::string&) {
    return map_to<Choice>(words, [](const auto& word) { return Choice{word}; });
  };
}

std::vector<CommandGroup> command_groups() {
  return {{"Test an agent",
           {init_command(), check_command(), run_command(), explore_command(), explain_command()}},
          {"Keep the record",
           {status_command(), accept_command(), retire_command(), report_command(), judge_command(),
            prune_command(), copy_command()}},
          {"In production",
           {serve_command(), route_command(), arm_command(), halt_command(), lookup_command()}},
          {"Share with a team", {commons_command(), token_command(), publish_command()}},
          {"Other commands",
           {stdio_command(), schema_command(), completion_command(), help_command()}}};
}

std::vector<Command> all_commands() {
  std::vector<Command> all;
  for (const auto& group : command_groups())
    all.insert(all.end(), group.commands.begin(), group.commands.end());
  return all;
}

Command command_called(const std::string& name) {
  std::vector<std::string> names;
  for (auto& command : all_commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw UsageError("unknown command \"{}\"; {}", printable(name),
                   did_you_mean(name, names, "see `squall --help`"));
}

std::vector<Option> program_options() {
  return {file_option(), help_option(), switch_option("--version", "Print the version")};
}

std::vector<Option> options_of(const Command& command) {
  auto options = command.options;
  if (command.uses_file) options.push_back(file_option());
  options.push_back(help_option());
  return options;
}

}  // namespace squall::cli
