#include "plan/warnings.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "plan/conversation.h"

namespace squall::plan {
namespace {

using Warnings = std::set<std::string>;

void check_pattern(const CallPattern& pattern, const Plan& plan, Warnings& warnings) {
  const auto* dependency = plan.dependency(pattern.dependency);
  if (dependency == nullptr || !dependency->protocol->over_http) return;
  std::string_view base = dependency->upstream.path;
  if (base.ends_with('/')) base.remove_suffix(1);
  if (base.empty() || !(pattern.path + "/").starts_with(std::string(base) + "/")) return;
  auto meant = pattern;
  meant.path.erase(0, base.size());
  warnings.insert(fmt::format(
      "\"{}\" begins with the path of its `upstream`, which a call's name leaves out. Did you "
      "mean \"{}\"?",
      pattern.text(), meant.text()));
}

void check_placeholders(std::string_view where, std::string_view text, Warnings& warnings) {
  static const Regex near_miss(R"((?i)\{\{ *(squall[_.-]?)?task([_.-]?id)? *\}\})");
  const auto rest = replace_all(text, task_placeholder, "");
  if (const auto written = near_miss.first_match(rest))
    warnings.insert(fmt::format("{} in {} is passed on as it is. The task's id is written {}.",
                                *written, where, task_placeholder));
}

void check_turns(const Task& task, Warnings& warnings) {
  static const Regex placeholder(R"(\{\{ *[\w.-]+ *\}\})");
  for (auto rest : task.turns) {
    for (const auto& name : placeholder_names(task))
      rest = replace_all(rest, fmt::format("{{{{{}}}}}", name), "");
    if (const auto written = placeholder.first_match(rest))
      warnings.insert(fmt::format(
          "{} in a turn is passed on as it is, since `task.carry` has no value of that name.",
          *written));
  }
}

void check_task(const Task& task, const Plan& plan, Warnings& warnings) {
  for (const auto* patterns :
       {&task.fallback, &task.success.calls, &task.failure.calls, &task.warning.calls})
    for (const auto& pattern : *patterns) check_pattern(pattern, plan, warnings);
  for (const auto& effect : task.effects.value_or(std::vector<Effect>{}))
    check_pattern(effect.call, plan, warnings);
  check_placeholders("the payload", task.payload, warnings);
  check_turns(task, warnings);
}

}  // namespace

std::vector<std::string> warnings_about(const Plan& plan) {
  Warnings warnings;
  if (plan.agent)
    check_placeholders("the agent's command", join(plan.agent->command.arguments, " "), warnings);
  check_task(plan.task, plan, warnings);
  for (const auto& experiment : plan.experiments) {
    check_task(experiment.task, plan, warnings);
    for (const auto& fault : experiment.faults) check_pattern(fault.target, plan, warnings);
  }
  return {warnings.begin(), warnings.end()};
}

}  // namespace squall::plan
