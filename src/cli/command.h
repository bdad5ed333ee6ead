#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

// A command describes itself as data. The parser, `--help`, the man pages, docs/commands.md and the
// shells' completions are all made from it, and CLI11 is compiled once, in main.cpp.
namespace squall::cli {

struct Choice {
  std::string word;
  std::string meaning;
};
using Choices = std::vector<Choice>;
// What a shell offers for a value, given the path of the experiment file.
using Offer = std::function<Choices(const std::string& file)>;
Offer one_of(const std::vector<std::string>& words);

struct Option {
  // `repeated`: one value each time that the flag is given. `rest`: all that follows "--".
  enum class Takes { nothing, one, repeated, many, rest };
  std::string name;   // "--json", or "NAME" for a positional argument
  std::string value;  // what the help calls its value: "PATH"
  std::string help;
  Takes takes = Takes::one;
  bool required = false;
  Offer choices;  // without it, a shell offers paths where `value` names one

  bool is_flag() const { return name.starts_with('-'); }
  bool takes_several() const { return takes == Takes::many || takes == Takes::rest; }
};

struct Arguments {
  std::string file;    // -f
  std::string ledger;  // --ledger, else SQUALL_LEDGER, else empty; never print it
  std::map<std::string, std::vector<std::string>> given;

  bool has(const std::string& name) const { return given.contains(name); }
  std::optional<std::string> one(const std::string& name) const {
    if (!has(name) || given.at(name).empty()) return std::nullopt;
    return given.at(name).back();
  }
  std::vector<std::string> many(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>{};
  }
};

inline Option required(Option option) {
  option.required = true;
  return option;
}

// A flag that takes no value.
inline Option switch_option(std::string name, std::string help) {
  return {std::move(name), "", std::move(help), Option::Takes::nothing};
}

inline Option ledger_option() {
  return {"--ledger", "LEDGER",
          "The record's database: a SQLite file or a postgresql:// URL (default $SQUALL_LEDGER, "
          "else .squall/ledger.db)"};
}

inline Option real_time_option() {
  return switch_option("--real-time", "Never skip the agent's waits by moving its clock");
}

struct Command {
  std::string name;
  std::string summary;
  std::string description;
  std::vector<Option> options;
  std::vector<std::string> examples;
  bool judges = false;    // its exit code reports the experiments' statuses
  bool uses_file = true;  // if false, -f is accepted but not shown in the help
  std::function<ExitCode(const Arguments&)> run;
};

struct CommandGroup {
  std::string title;
  std::vector<Command> commands;
};

std::vector<CommandGroup> command_groups();
std::vector<Command> all_commands();
// Throws UsageError, which suggests the closest name, if there is no such command.
Command command_called(const std::string& name);

// The flags of `squall` itself, or of a command: its own, and those that all commands take.
std::vector<Option> program_options();
std::vector<Option> options_of(const Command& command);

Command init_command();
Command check_command();
Command schema_command();
Command run_command();
Command explore_command();
Command judge_command();
Command serve_command();
Command route_command();
Command arm_command();
Command halt_command();
Command lookup_command();
Command accept_command();
Command retire_command();
Command status_command();
Command report_command();
Command prune_command();
Command copy_command();
Command stdio_command();
Command commons_command();
Command token_command();
Command publish_command();
Command explain_command();
Command help_command();
Command completion_command();

}  // namespace squall::cli
