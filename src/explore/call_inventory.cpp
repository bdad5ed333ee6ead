#include "explore/call_inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/limits.h"
#include "base/text.h"
#include "infer/ids.h"

namespace squall::explore {
namespace {

using history::Role;

constexpr std::size_t longest_pattern = 160;

bool is_plain(std::string_view text) {
  static const Regex plain(R"(^[A-Za-z0-9._~+,-]*$)");
  return plain.found_in(text);
}

std::string general_path(std::string_view path, bool has_ids) {
  std::string result;
  for (std::size_t at = 0; at <= path.size();) {
    const auto end = std::min(path.find_first_of("/:", at), path.size());
    const auto part = path.substr(at, end - at);
    if (result.size() + part.size() > longest_pattern) return result + "*";
    result += !is_plain(part) || (has_ids && infer::is_id(part)) ? "*" : part;
    result += path.substr(end, 1);
    at = end + 1;
  }
  return result;
}

// A repeated call is worth its own faults if more effects precede it, or if it leads to a write.
struct Stage {
  int effects_before = 0;
  bool before_effect = false;
  bool streamed = false;
  auto operator<=>(const Stage&) const = default;
};

bool is_tool(const Step& step) { return step.role == Role::tool || step.role == Role::local; }

// Any command may edit a file.
bool changes_state(const Step& step) { return step.effect || step.role == Role::local; }

InjectionPoint point_at(const std::vector<Step>& steps, std::size_t index, plan::CallPattern call) {
  InjectionPoint point{.call = std::move(call), .step = steps[index]};
  for (std::size_t i = 0; i < index; ++i) {
    point.after += point.call.matches(steps[i].name) ? 1 : 0;
    if (!is_tool(steps[i])) continue;
    point.after_write = steps[i].write || steps[i].role == Role::local;
    point.after_read = !point.after_write;
  }
  return point;
}

// Whether a tool is called, and whether an effect happens, before the model is next called.
std::pair<bool, bool> leads_to(const std::vector<Step>& steps, std::size_t index) {
  bool tool = false;
  bool effect = false;
  for (auto i = index + 1; i < steps.size() && steps[i].role != Role::model; ++i) {
    tool = tool || is_tool(steps[i]);
    effect = effect || changes_state(steps[i]);
  }
  return {tool, effect};
}

std::set<std::string> patterns_in(const std::vector<InjectionPoint>& points) {
  std::set<std::string> patterns;
  for (const auto& point : points) patterns.insert(point.call.text());
  return patterns;
}

}  // namespace

std::string InjectionPoint::title() const {
  return times > 1 ? fmt::format("{} #{}", call.text(), ordinal) : call.text();
}

plan::CallPattern pattern_of(const plan::CallName& name, const protocols::Protocol& protocol) {
  const auto verb = name.verb.empty() || name.verb.starts_with('/') || name.verb.size() > 64
                        ? "*"
                        : upper(general_path(name.verb, false));
  auto path = general_path(name.path, !protocol.serves_tools || name.verb != "call");
  if (protocol.names_calls_by_url() && !path.empty() && !path.starts_with('/')) path = "*";
  if (!name.operation.empty()) path += " " + replace_all(name.operation, "[redacted]", "*");
  return {name.dependency, verb, path};
}

std::vector<InjectionPoint> points_of(const plan::Plan& plan, const std::vector<Step>& steps) {
  struct Seen {
    int times = 0;
    std::set<Stage> stages;
    std::size_t last_point = 0;
  };
  std::map<std::string, Seen> seen;
  std::map<std::size_t, InjectionPoint> by_step;
  int effects = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& step = steps[i];
    const auto* dependency = plan.dependency(step.name.dependency);
    if (dependency == nullptr || step.role == Role::ping) continue;
    auto call = pattern_of(step.name, *dependency->protocol);
    auto& before = seen[call.text()];
    ++before.times;
    const auto [tool, effect] =
        step.role == Role::model ? leads_to(steps, i) : std::pair(false, false);
    const bool news = before.stages.insert({effects, effect, step.streamed}).second;
    effects += changes_state(step) && step.succeeded ? 1 : 0;
    if (!news) continue;
    if (before.stages.size() > limits::explored_repeats) by_step.erase(before.last_point);
    if (by_step.size() >= limits::explored_calls) continue;
    auto& point = by_step[i] = point_at(steps, i, std::move(call));
    point.ordinal = before.times;
    point.before_tool = tool;
    before.last_point = i;
  }
  std::vector<InjectionPoint> points;
  points.reserve(by_step.size());
  std::set<std::string> called;
  for (auto& [index, point] : by_step) {
    point.opens_dependency = called.insert(point.call.dependency).second;
    point.times = seen[point.call.text()].times;
    points.push_back(std::move(point));
  }
  if (!points.empty()) points.front().opens_task = true;
  return points;
}

CallInventory inventory_of(const plan::Plan& plan, const std::vector<Observation>& controls) {
  CallInventory found;
  std::set<std::set<std::string>> kinds;
  std::map<std::string, std::size_t> controls_with;
  for (const auto& control : controls) {
    const auto points = points_of(plan, control.steps);
    for (const auto& point : points)
      if (!controls_with.contains(point.call.text())) found.points.push_back(point);
    const auto patterns = patterns_in(points);
    for (const auto& pattern : patterns) ++controls_with[pattern];
    kinds.insert(patterns);
    const auto count = [&](const auto& test) {
      return static_cast<int>(std::ranges::count_if(control.steps, test));
    };
    found.took = std::max(found.took, control.took);
    found.writes = std::max(found.writes, count(is_real_write));
    found.model_calls = std::max(found.model_calls,
                                 count([](const Step& step) { return step.role == Role::model; }));
  }
  for (const auto& [pattern, times] : controls_with)
    (times == controls.size() ? found.steady : found.unsteady).insert(pattern);
  found.erratic = controls.size() > 2 && kinds.size() == controls.size();
  return found;
}

}  // namespace squall::explore
