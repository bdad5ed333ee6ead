#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "ledger/database.h"
#include "plan/load.h"

namespace squall::cli {
namespace {

std::vector<Command> all_commands() {
  return {
      init_command(),   check_command(),   run_command(),    explore_command(), judge_command(),
      accept_command(), status_command(),  report_command(), prune_command(),   copy_command(),
      serve_command(),  arm_command(),     halt_command(),   stdio_command(),   commons_command(),
      token_command(),  publish_command(), schema_command(),
  };
}

constexpr std::string_view exit_codes = R"(Exit codes:
  0    no experiment is open or inconclusive
  1    an experiment is open
  2    bad usage, or a bad file
  3    none is open but one is inconclusive, or the run could not start
  130  interrupted)";

std::string footer(const std::vector<std::string>& examples) {
  const auto shown = examples.empty() ? "" : "Examples:\n  " + join(examples, "\n  ") + "\n\n";
  return shown + std::string(exit_codes);
}

void add_file_option(CLI::App& app, std::string& file) {
  app.add_option("-f,--file", file,
                 fmt::format("The experiment file (default {})", plan::default_file))
      ->type_name("FILE");
}

void add_command(CLI::App& program, const Command& command, std::string& file) {
  auto& app = *program.add_subcommand(command.name, command.summary);
  app.group("Commands")->footer(footer(command.examples));
  add_file_option(app, file);
  for (const auto& option : command.options) {
    if (option.takes == Option::Takes::nothing) {
      app.add_flag(option.name)->description(option.help)->disable_flag_override();
      continue;
    }
    auto* added = app.add_option(option.name)->description(option.help);
    added->type_name(option.value == option.name ? "" : option.value)->required(option.required);
    if (option.takes == Option::Takes::many)
      added->expected(option.required ? 1 : 0, -1)->allow_extra_args();
  }
}

// CLI11 would call these "not expected", and leave the user to find the slip.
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
    const auto near = nearest_word(typed, known);
    throw UsageError(fmt::format(
        "{} \"{}\"; {}",
        is_flag         ? "unknown flag"
        : known.empty() ? "unexpected argument"
                        : "unknown command",
        printable(typed),
        near ? fmt::format("did you mean \"{}\"?", *near) : fmt::format("see `{} --help`", usage)));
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

// It may hold a password, so nothing that squall starts may inherit it.
std::string take_ledger_variable() {
  const char* value = std::getenv("SQUALL_LEDGER");
  std::string location(trim(value == nullptr ? "" : value));
  unsetenv("SQUALL_LEDGER");
  return location;
}

std::string chosen_ledger(const Command& command, const Arguments& arguments) {
  const auto inherited = take_ledger_variable();
  if (std::ranges::count(command.options, "--ledger", &Option::name) == 0) return "";
  auto location = arguments.one("--ledger").value_or(inherited);
  ledger::check_location(location);
  if (location.empty() || ledger::is_postgres(location)) return location;
  return std::filesystem::absolute(location);
}

Arguments arguments_of(const CLI::App& app, const Command& command, const std::string& file) {
  Arguments arguments{.file = file};
  for (const auto& option : command.options) {
    const auto* given = app.get_option(option.name.substr(0, option.name.find(',')));
    if (given->count() == 0) continue;
    // CLI11 would take the next flag for the missing value.
    if (option.name.starts_with('-') && given->results().back().starts_with("--"))
      throw UsageError(
          fmt::format("{} needs its {} before the next flag", option.name, option.value));
    arguments.given[option.name] =
        option.takes == Option::Takes::nothing ? std::vector<std::string>{} : given->results();
  }
  arguments.ledger = chosen_ledger(command, arguments);
  return arguments;
}

// The words after "--", which end the command's list of arguments. CLI11 is not shown them: it
// leaves a command at "--" once its required arguments are there, and it splits "[a,b]".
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
    if (option.takes == Option::Takes::many && !option.name.starts_with('-') && !option.required)
      return Verbatim{option.name, {dashes + 1, line.end()}};
  return std::nullopt;
}

ExitCode run_program(int count, char** words) {
  const auto commands = all_commands();
  std::string file = plan::default_file;
  CLI::App program(
      "Chaos testing for AI agents: break one thing on purpose, and see what became of the task.",
      "squall");
  program.allow_extras()->require_subcommand(0, 1);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.set_version_flag("--version", fmt::format("squall {}", version()), "Print the version");
  add_file_option(program, file);
  std::vector<std::string> examples;
  for (const auto& command : commands) {
    add_command(program, command, file);
    if (!command.examples.empty()) examples.push_back(command.examples.front());
  }
  program.footer(footer(examples));
  const auto verbatim = verbatim_in({words + 1, words + count}, commands);
  try {
    program.parse(verbatim ? count - 1 - static_cast<int>(verbatim->words.size()) : count, words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitCode::ok;
  } catch (const CLI::ParseError& error) {
    refuse_leftovers(program);
    throw UsageError(
        fmt::format("{}; see `{} --help`", printable(error.what()), usage_of(program)));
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
  std::fputs(program.help().c_str(), stderr);
  return ExitCode::usage;
}

// Editors and CI systems link a message that starts with FILE:LINE. HOST:PORT looks the same, but
// names no file.
void complain(const char* message) {
  const auto start = Regex(R"(^.+?:\d)").first_match(message);
  std::error_code unreadable;
  const bool placed =
      start && std::filesystem::exists(start->substr(0, start->size() - 2), unreadable);
  // A ledger's URL that was typed in the wrong place is quoted back.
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
    return static_cast<int>(squall::cli::run_program(count, words));
  } catch (const squall::Error& error) {
    squall::cli::complain(error.what());
    return static_cast<int>(error.code());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "squall: %s\n", error.what());
    return static_cast<int>(ExitCode::inconclusive);
  }
}
