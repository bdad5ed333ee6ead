#include "cli/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace squall::cli {
namespace {

// A variable or a file, and the commands that use it. A flag in `users` means every command that
// has that flag.
struct ReferenceItem {
  std::string_view name;
  std::string_view users;
  std::string_view meaning;
};

constexpr auto known_variables = std::to_array<ReferenceItem>({
    {"SQUALL_LEDGER", "--ledger",
     "The default of `--ledger`. What squall starts does not inherit it."},
    {"SQUALL_ADMIN_TOKEN", "serve arm halt status",
     "The gateway's admin token, in place of `.squall/admin.token`."},
    {"SQUALL_TOKEN", "arm halt status publish",
     "A token from `squall token create`. The gateway is sent it only where `SQUALL_ADMIN_TOKEN` "
     "is unset."},
    {"SQUALL_USER", "run explore arm halt",
     "The name that is recorded as yours. Without it, squall takes the CI system's user, then "
     "git's `user.name`, then your account's name."},
    {"SQUALL_TASK", "run explore serve",
     "Set by squall, to the task's id, for the commands that it starts for a task."},
    {"SQUALL_CLAIM", "run explore serve",
     "Set by squall, for `task.verify`, to what the agent claimed."},
    {"SQUALL_ANSWER", "run explore serve",
     "Set by squall, for `task.verify`, to the agent's answer."},
    {"HTTPS_PROXY, HTTP_PROXY, NO_PROXY", "init run explore",
     "Your own proxy. squall uses it only for the hosts that it intercepts."},
    {"LISTEN_FDS, LISTEN_PID", "serve", "The listening sockets that systemd hands over."},
    {"NO_COLOR", "run explore judge status arm explain",
     "Any value turns colour off, as does `TERM=dumb`."},
    {"COLUMNS", "run explore judge status arm explain",
     "The width to wrap text at. Without it, a terminal's own width is used, and a pipe gets whole "
     "lines."},
});

constexpr auto known_files = std::to_array<ReferenceItem>({
    {"squall.yaml", "init check run explore status accept report prune serve arm stdio",
     "The experiment file, unless `-f` names another; `squall.yml` is read if it is missing. A "
     "`${NAME}` in it comes from the environment. Its paths, and squall's other files, are "
     "relative to its folder."},
    {"squall.accepted.yaml", "check run judge status accept retire report serve publish",
     "The failures that have been accepted or retired. Commit it."},
    {".squall/ledger.db", "--ledger", "The record of runs, unless another ledger is named."},
    {".squall/histories/", "run explore judge prune serve",
     "The events of each run, one file a run."},
    {".squall/admin.token", "serve arm halt status",
     "The admin token that the gateway makes for itself."},
});

bool uses(const Command& command, const ReferenceItem& item) {
  return std::ranges::any_of(split(item.users, ' '), [&](std::string_view user) {
    return user == command.name || std::ranges::count(command.options, user, &Option::name) > 0;
  });
}

// With no command, all of them.
std::vector<Term> used_by(const Command* command, std::span<const ReferenceItem> items) {
  std::vector<Term> terms;
  for (const auto& item : items)
    if (command == nullptr || uses(*command, item))
      terms.push_back({std::string(item.name), std::string(item.meaning)});
  return terms;
}

std::vector<Term> exit_codes(bool judges) {
  if (!judges)
    return {{"0", "It succeeded"},
            {"2", "Bad usage, a bad file, or a request that was refused"},
            {"3", "The work could not start or finish"},
            {"130", "Interrupted"}};
  return {{"0", "No experiment is open or inconclusive"},
          {"1", "An experiment is open: it failed, and that is not fixed, accepted or retired"},
          {"2", "Bad usage, or a bad file"},
          {"3", "None is open but one is inconclusive, or the run could not start"},
          {"130", "Interrupted"}};
}

// "--json PATH", "NAME..."
std::string as_typed(const Option& option) {
  const bool has_value = option.is_flag() && option.takes != Option::Takes::nothing;
  return option.name + (has_value ? " " + option.value : "") +
         (option.takes_several() ? "..." : "");
}

std::string usage_line(const Command& command) {
  auto line = "squall " + command.name;
  std::string required_flags;
  std::string rest;
  for (const auto& option : command.options) {
    if (option.takes == Option::Takes::rest)
      rest = fmt::format(" [-- {}]", as_typed(option));
    else if (!option.is_flag())
      line += option.required ? " " + as_typed(option) : fmt::format(" [{}]", as_typed(option));
    else if (option.required)
      required_flags += " " + as_typed(option);
  }
  const bool has_more = command.uses_file || std::ranges::any_of(command.options, &Option::is_flag);
  return line + required_flags + (has_more ? " [OPTIONS]" : "") + rest;
}

std::vector<Terms> inputs_of(const std::vector<Option>& options) {
  std::vector<Terms> inputs{{"Arguments"}, {"Options"}};
  for (const auto& option : options)
    inputs[option.is_flag() ? 1 : 0].terms.push_back(
        {as_typed(option),
         option.help + (option.is_flag() && option.required ? " (required)" : "")});
  std::erase_if(inputs, [](const Terms& list) { return list.terms.empty(); });
  return inputs;
}

}  // namespace

Page program_page() {
  Page page{
      .name = "squall",
      .summary = "Chaos testing for AI agents",
      .usage = "squall COMMAND [OPTIONS]",
      .description =
          "squall stands on the wire between an unchanged agent and its model, tools, queue and "
          "credentials. It breaks one thing on purpose, and tells you whether the task recovered, "
          "degraded, hung, was lost or was corrupted, with the evidence and a fix.",
      .inputs = inputs_of(program_options()),
      .examples = {"squall init -- python3 agent.py < task.json", "squall run",
                   "squall explain retry-unbounded", "squall help run"}};
  for (const auto& group : command_groups()) {
    page.commands.push_back({group.title});
    for (const auto& command : group.commands)
      page.commands.back().terms.push_back({command.name, command.summary});
  }
  page.exit_codes.terms = exit_codes(true);
  page.environment.terms = used_by(nullptr, known_variables);
  page.files.terms = used_by(nullptr, known_files);
  return page;
}

Page page_of(const Command& command) {
  Page page{.name = "squall " + command.name,
            .summary = command.summary,
            .usage = usage_line(command),
            .description = command.description,
            .inputs = inputs_of(options_of(command)),
            .examples = command.examples};
  page.exit_codes.terms = exit_codes(command.judges);
  page.environment.terms = used_by(&command, known_variables);
  page.files.terms = used_by(&command, known_files);
  return page;
}

}  // namespace squall::cli
