#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/encoding.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/printer.h"
#include "cli/schema.h"
#include "cli/starter.h"
#include "init/plan_writer.h"
#include "init/rehearsal.h"
#include "init/summary.h"
#include "init/watch.h"
#include "loader/load.h"
#include "plan/dotenv.h"
#include "plan/source.h"
#include "plan/variables.h"
#include "process/workspace.h"

namespace squall::cli {
namespace {

[[noreturn]] void already_there(const std::string& file) {
  throw UsageError("{} already exists; edit it, or name a new file with -f", printable(file));
}

void write_new_file(const std::string& file, std::string_view text) {
  const int failure = create_file(file, text);
  if (failure == EEXIST) already_there(file);
  if (failure != 0) throw RunError("cannot write {}: {}", printable(file), system_reason(failure));
}

void write_experiment_file(const std::string& file, std::string_view text) {
  write_new_file(file, fmt::format("{}\n{}", schema_line, text));
  keep_schema_beside(file);
}

// Some launchers leave a pipe that nobody writes to or closes, so this waits only briefly.
std::string piped_input() {
  std::string text;
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (isatty(STDIN_FILENO) != 0 || poll(&input, 1, 2000) != 1) return text;
  std::array<char, 4096> buffer{};
  while (text.size() <= limits::init_payload_bytes) {
    const auto size = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  // Decoding could shrink a truncated text to below the limit, and so hide that it was cut.
  return text.size() > limits::init_payload_bytes ? text : plain_text(text);
}

void require_text(const std::string& what, const std::string& text) {
  if (text.size() > limits::init_payload_bytes)
    throw UsageError("{} is longer than {} KiB", what, limits::init_payload_bytes / limits::kib);
  if (const auto at = std::min(first_invalid_byte(text), text.find('\0')); at != npos)
    throw UsageError("{} is not UTF-8 text at {}, so the file could not hold it; save it as UTF-8",
                     what, plan::line_and_column(text, at));
}

init::Settings current_settings() {
  init::Settings settings;
  for (const auto& variable : environment_variables()) settings.environment.emplace_back(variable);
  settings.file = plan::read_dotenv(".env", settings.lookup());
  return settings;
}

// Such a folder is no project's, and cannot be copied into itself.
bool holds_temporary_files() {
  return process::is_within(process::ScratchFolder::parent(),
                            std::filesystem::current_path().string());
}

std::vector<std::string> given_turns(const Arguments& arguments) {
  auto turns = arguments.many("--turn");
  if (!turns.empty() && (arguments.has("--payload") || arguments.has("--enqueue")))
    throw UsageError(
        "--turn cannot go with {}; give one --turn for each message of the conversation",
        arguments.has("--payload") ? "--payload" : "--enqueue");
  if (turns.size() > limits::turns)
    throw UsageError("a conversation may have at most {} turns", limits::turns);
  for (const auto& turn : turns) {
    if (trim(turn).empty()) throw UsageError("a --turn is empty");
    require_text("a turn", turn);
  }
  return turns;
}

init::InitOptions init_options(const Arguments& arguments) {
  namespace fs = std::filesystem;
  init::InitOptions options{
      .command = arguments.many("COMMAND"),
      .url = arguments.one("--url").value_or(""),
      .enqueue = arguments.one("--enqueue").value_or(""),
      .once = arguments.has("--once"),
      .capture = !arguments.has("--no-capture"),
      .workspace = !arguments.has("--no-workspace") && !holds_temporary_files(),
      .settings = current_settings(),
      .file = arguments.file,
      .agent_folder = fs::relative(fs::current_path(), folder_of(arguments))};
  if (trim(options.command.front()).empty()) throw UsageError("the agent's command is empty");
  if (const auto& program = options.command.front();
      !options.is_shell_line() && contains(program, "=") &&
      plan::is_variable_name(program.substr(0, program.find('='))))
    throw UsageError("the agent's command starts with a variable; set it before `squall init`");
  for (const auto& word : options.command) require_text("the command", word);
  for (auto [flag, names] :
       {std::pair{"--keep", &options.choices.keep}, std::pair{"--route", &options.choices.route}}) {
    const auto list = arguments.one(flag).value_or("");
    for (const auto name : split(list, ','))
      if (!trim(name).empty()) names->emplace_back(trim(name));
  }
  options.timeout = given_duration(arguments, "--timeout").value_or(options.timeout);
  options.turns = given_turns(arguments);
  const auto payload = !options.turns.empty()       ? options.turns.front()
                       : arguments.has("--payload") ? *arguments.one("--payload")
                                                    : piped_input();
  require_text("the payload", payload);
  if (!trim(payload).empty()) options.payload = payload;
  return options;
}

std::string next_steps(const std::string& file, std::string_view edit) {
  std::vector<std::string> steps{
      "See what each experiment may touch: squall check" + file_flag(file),
      "Run them: squall run" + file_flag(file)};
  if (!edit.empty()) steps.emplace(steps.begin(), edit);
  std::string text = "Next:\n";
  for (std::size_t i = 0; i < steps.size(); ++i) text += fmt::format("  {}. {}\n", i + 1, steps[i]);
  return text;
}

void write_from_a_run(const Arguments& arguments) {
  const auto& file = arguments.file;
  // The run makes real writes, so first make sure that the file can be written.
  write_new_file(file, "");
  std::remove(file.c_str());
  const auto options = init_options(arguments);
  Redactor redactor;
  init::know_secrets(options.settings, options.command, redactor);
  Progress progress;
  const auto show_step = [&](const std::string& step) { progress.show(step); };
  const auto observation = init::watch(options, redactor, show_step);
  progress.clear();
  auto inferred = init::infer_plan(observation, redactor);
  if (const auto why = init::refusal(observation, inferred); !why.empty()) throw RunError(why);
  if (observation.had_task && !options.once) {
    inferred = init::infer_plan(observation, redactor, true);
    init::rehearse(options, observation, inferred, redactor, show_step);
    progress.clear();
  }
  const auto draft = init::draft_of(options, observation, inferred, redactor);
  write_experiment_file(file, draft.text);
  fmt::print("{}\nWrote {}, with {}. {}", init::account_of(options, observation, inferred, draft),
             printable(file), join(draft.experiments, ", "),
             next_steps(file, observation.had_task ? "" : "Fill in its `task`."));
}

ExitCode init(const Arguments& arguments) {
  const auto& file = arguments.file;
  // A new squall.yaml would hide an existing squall.yml.
  if (const auto other = loader::chosen_file(file); other != file) already_there(other);
  if (arguments.has("COMMAND")) {
    write_from_a_run(arguments);
    return ExitCode::ok;
  }
  if (!arguments.given.empty())
    throw UsageError("{} needs the agent's command: squall init … -- COMMAND",
                     arguments.given.begin()->first);
  write_experiment_file(file, starter_file);
  fmt::print(
      "Wrote {}, with four experiments. {}", printable(file),
      next_steps(file,
                 "Edit it: the agent's command, what the agent calls, and a task's payload."));
  return ExitCode::ok;
}

}  // namespace

Command init_command() {
  return {
      .name = "init",
      .summary = "Write a starting experiment file",
      .description =
          "With the agent's command, it watches one run, and drafts the file from the calls that "
          "it "
          "saw. It then tries the draft: three times with no fault, and where that can show more, "
          "with "
          "one dependency failing. Each run makes real calls and real writes. Without a command, "
          "it "
          "writes a file to fill in by hand. It never overwrites a file.",
      .options =
          {{"COMMAND", "COMMAND", "The command that starts the agent", Option::Takes::rest},
           {"--payload", "TEXT", "A task for the agent (default: standard input, if it is piped)"},
           {"--turn", "TEXT",
            "A message of a conversation, in place of --payload; give one for each",
            Option::Takes::repeated},
           {"--url", "URL", "Where a service takes a task: a path, or a whole URL (default /)"},
           {"--enqueue", "COMMAND",
            "Your own producer for a queue worker; it gets the task on standard input"},
           {"--timeout", "DURATION", "How long to wait for the agent, and its task (default 60s)"},
           switch_option("--once",
                         "Run the agent only once, with no fault, and do not try the draft"),
           switch_option("--no-capture",
                         "Find dependencies by variables alone, for an agent that needs sudo"),
           switch_option("--no-workspace", "Let the agent write in this folder, and not in a copy"),
           {"--keep", "NAMES", "Variables and hosts to leave alone, with commas between"},
           {"--route", "NAMES", "Variables that name a dependency, though they look like links"}},
      .examples = {"squall init -- python3 agent.py",
                   R"(squall init --payload '{"id": "{{task}}"}' --url /chat -- node server.js)",
                   "squall init --turn 'Find a slot' --turn 'Book it' -- node chat.js",
                   "squall init -- node worker.js < task.json", "squall init -f staging.yaml"},
      .run = init};
}

}  // namespace squall::cli
