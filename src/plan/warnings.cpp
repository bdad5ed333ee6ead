#include "plan/warnings.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"

namespace squall::plan {
namespace {

std::vector<CallPattern> patterns_in(const Task& task) {
  auto patterns = task.fallback;
  for (const auto& effect : task.effects.value_or(std::vector<Effect>{}))
    patterns.push_back(effect.call);
  for (const auto* signal : {&task.success, &task.failure, &task.warning})
    patterns.insert(patterns.end(), signal->calls.begin(), signal->calls.end());
  return patterns;
}

class Warnings {
 public:
  explicit Warnings(const Plan& plan) : plan_(plan) {}

  void weigh(const Task& task) {
    for (const auto& pattern : patterns_in(task)) weigh(pattern);
    weigh("the payload", task.payload);
  }

  void weigh(const CallPattern& pattern) {
    const auto* dependency = plan_.dependency(pattern.dependency);
    if (dependency == nullptr || !dependency->protocol->over_http) return;
    std::string_view base = dependency->upstream.path;
    if (base.ends_with('/')) base.remove_suffix(1);
    if (base.empty() || !(pattern.path + "/").starts_with(std::string(base) + "/")) return;
    auto meant = pattern;
    meant.path.erase(0, base.size());
    found_.insert(fmt::format(
        "\"{}\" begins with the path of its `upstream`, which a call's name leaves out. Did you "
        "mean \"{}\"?",
        pattern.text(), meant.text()));
  }

  void weigh(std::string_view where, std::string_view text) {
    static const Regex near_miss(R"((?i)\{\{ *(squall[_.-]?)?task([_.-]?id)? *\}\})");
    const auto rest = replace_all(text, task_placeholder, "");
    if (const auto written = near_miss.first_match(rest))
      found_.insert(fmt::format("{} in {} is passed on as it is. The task's id is written {}.",
                                *written, where, task_placeholder));
  }

  std::vector<std::string> all() const { return {found_.begin(), found_.end()}; }

 private:
  const Plan& plan_;
  std::set<std::string> found_;
};

}  // namespace

std::vector<std::string> doubts_about(const Plan& plan) {
  Warnings doubts(plan);
  if (plan.agent) doubts.weigh("the agent's command", join(plan.agent->command.arguments, " "));
  doubts.weigh(plan.task);
  for (const auto& experiment : plan.experiments) {
    doubts.weigh(experiment.task);
    for (const auto& fault : experiment.faults) doubts.weigh(fault.target);
  }
  return doubts.all();
}

}  // namespace squall::plan
