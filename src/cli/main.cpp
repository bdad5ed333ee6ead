#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/environment.h"
#include "base/files.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/reference.h"
#include "cli/suggest.h"
#include "ledger/database.h"
#include "loader/load.h"
#include "process/stand_in.h"

namespace squall::cli {
namespace {

void add_command(CLI::App& program, const Command& command, std::string& file) {
  auto& app = *program.add_subcommand(command.name);
  app.add_option("-f,--file", file);
  for (const auto& option : command.options) {
    if (option.takes == Option::Takes::nothing) {
      app.add_flag(option.name)->disable_flag_override();
      continue;
    }
    auto* added = app.add_option(option.name);
    added->type_name(option.value == option.name ? "" : option.value)->required(option.required);
    if (option.takes == Option::Takes::repeated) added->take_all();
    if (option.takes_several()) added->expected(option.required ? 1 : 0, -1)->allow_extra_args();
  }
}

// Reports unknown words with a suggestion, where CLI11 would only call them "not expected".
void refuse_leftovers(const CLI::App& app, const std::string& usage) {
  for (const auto& word : app.remaining()) {
    if (word == "--") continue;
    const bool is_flag = word.size() > 1 && word.front() == '-';
    const auto typed = is_flag ? word.substr(0, word.find('=')) : word;
    std::vector<std::string> known;
    if (is_flag) {
      for (const auto* option : app.get_options())
        for (const auto& name : option->get_lnames()) known.push_back("--" + name);
    } else if (app.get_subcommands().empty()) {
      for (const auto* command : app.get_subcommands({})) known.push_back(command->get_name());
    }
    throw UsageError("{} \"{}\"; {}",
                     is_flag         ? "unknown flag"
                     : known.empty() ? "unexpected argument"
                                     : "unknown command",
                     printable(typed),
                     did_you_mean(typed, known, fmt::format("see `{} --help`", usage)));
  }
}

std::string usage_of(const CLI::App& program) {
  const auto chosen = program.get_subcommands();
  return chosen.empty() ? "squall" : "squall " + chosen.front()->get_name();
}

void refuse_leftovers(const CLI::App& program) {
  refuse_leftovers(program, usage_of(program));
  for (const auto* app : program.get_subcommands()) refuse_leftovers(*app, usage_of(program));
}

std::string chosen_ledger(const Command& command, const Arguments& arguments) {
  const std::string inherited(trim(environment_variable("SQUALL_LEDGER")));
  // The URL may hold a password, so nothing that squall starts may inherit it.
  unsetenv("SQUALL_LEDGER");
  if (std::ranges::count(command.options, "--ledger", &Option::name) == 0) return "";
  auto location = arguments.one("--ledger").value_or(inherited);
  ledger::check_location(location);
  if (location.empty() || ledger::is_postgres(location)) return location;
  return std::filesystem::absolute(location);
}

Arguments arguments_of(const CLI::App& app, const Command& command, const std::string& file) {
  Arguments arguments{.file = file};
  for (const auto& option : command.options) {
    const auto* given = app.get_option(option.name);
    if (given->count() == 0) continue;
    // CLI11 would take the next flag for the missing value.
    if (option.is_flag() && given->results().back().starts_with("--"))
      throw UsageError("{} needs its {} before the next flag", option.name, option.value);
    arguments.given[option.name] =
        option.takes == Option::Takes::nothing ? std::vector<std::string>{} : given->results();
  }
  arguments.ledger = chosen_ledger(command, arguments);
  return arguments;
}

// The words after "--". They are kept from CLI11, which would end the subcommand at "--" once it
// has its required arguments, and would split "[a,b]" into two values.
struct Verbatim {
  std::string option;
  std::vector<std::string> words;
};

std::optional<Verbatim> verbatim_in(const std::vector<std::string>& line,
                                    const std::vector<Command>& commands) {
  const auto dashes = std::ranges::find(line, "--");
  const auto named = std::ranges::find_first_of(line.begin(), dashes, commands.begin(),
                                                commands.end(), {}, {}, &Command::name);
  if (dashes == line.end() || named == dashes) return std::nullopt;
  for (const auto& option : std::ranges::find(commands, *named, &Command::name)->options)
    if (option.takes_several() && !option.is_flag() && !option.required)
      return Verbatim{option.name, {dashes + 1, line.end()}};
  return std::nullopt;
}

ExitCode run_program(int count, char** words) {
  // A line that is still being typed would not parse.
  if (count > 1 && words[1] == suggest_word) {
    std::fputs(suggestions({words + 2, words + count}).c_str(), stdout);
    return ExitCode::ok;
  }
  const auto commands = all_commands();
  std::string file = loader::default_file;
  CLI::App program("", "squall");
  program.allow_extras()->require_subcommand(0, 1);
  program.set_version_flag("--version", fmt::format("squall {}", version()));
  program.add_option("-f,--file", file);
  for (const auto& command : commands) add_command(program, command, file);
  const auto verbatim = verbatim_in({words + 1, words + count}, commands);
  try {
    program.parse(verbatim ? count - 1 - static_cast<int>(verbatim->words.size()) : count, words);
  } catch (const CLI::CallForHelp&) {
    const auto chosen = program.get_subcommands();
    print_help(
        chosen.empty() ? program_page() : page_of(command_called(chosen.front()->get_name())),
        stdout);
    return ExitCode::ok;
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitCode::ok;
  } catch (const CLI::ParseError& error) {
    refuse_leftovers(program);
    throw UsageError("{}; see `{} --help`", printable(error.what()), usage_of(program));
  }
  refuse_leftovers(program);
  if (file.empty()) throw UsageError("-f needs the name of a file");
  for (const auto& command : commands) {
    const auto* app = program.get_subcommand(command.name);
    if (!app->parsed()) continue;
    auto arguments = arguments_of(*app, command, file);
    if (verbatim)
      for (const auto& word : verbatim->words) arguments.given[verbatim->option].push_back(word);
    return command.run(arguments);
  }
  print_help(program_page(), stderr);
  return ExitCode::usage;
}

// Prints an error. One that starts with FILE:LINE gets no "squall: " prefix, so that editors and CI
// can link it. The file must exist, since HOST:PORT has the same form.
void print_error(const char* message) {
  const auto start = Regex(R"(^.+?:\d)").first_match(message);
  const bool placed = start && path_exists(std::string(start->substr(0, start->size() - 2)));
  // A message may quote a ledger's URL that was typed in the wrong place, password included.
  const auto shown =
      Regex(R"((postgres(?:ql)?://[^\s:/@]*:)\S*@)").replace(message, R"(\1[redacted]@)");
  std::fprintf(stderr, "%s%s\n", placed ? "" : "squall: ", shown.c_str());
}

}  // namespace
}  // namespace squall::cli

int main(int count, char** words) {
  using squall::ExitCode;
  // A peer that hangs up is an error to handle, not a reason to die with children running.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    squall::process::play_part_if_stand_in({words, words + count});
    return static_cast<int>(squall::cli::run_program(count, words));
  } catch (const squall::Error& error) {
    squall::cli::print_error(error.what());
    return static_cast<int>(error.code());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "squall: %s\n", error.what());
    return static_cast<int>(ExitCode::inconclusive);
  }
}
