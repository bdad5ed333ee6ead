#include "explore/case.h"

#include <fmt/core.h>

#include "base/regex.h"
#include "base/words.h"
#include "faults/kind.h"
#include "plan/yaml_write.h"

namespace squall::explore {
namespace {

constexpr std::size_t longest_name = 80;

std::string in_quotes(std::string_view text) { return plan::yaml::in_quotes(printable(text)); }

// The kind's own keys: its mode, and those that are not at their default.
std::string own_keys(plan::Fault fault) {
  auto usual = faults::all_kinds().at(fault.how.index());
  const auto defaults = faults::kind_of(usual).keys;
  const auto rows = faults::kind_of(fault).keys;
  std::string text;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [name, value, description, rules] = rows[i];
    if (value.current == defaults[i].value.current && name != "mode") continue;
    const auto items = join(value.current, ", ");
    text += fmt::format(", {}: {}", name,
                        value.count != plan::Value::Count::one ? "[" + items + "]"
                        : value.type == plan::Type::pointer    ? in_quotes(items)
                                                               : items);
  }
  return text;
}

}  // namespace

std::string to_yaml(const plan::Fault& fault) {
  auto text = fmt::format(
      "{{kind: {}{}, target: {}", word(fault.kind()), own_keys(fault),
      fault.targets_task() ? "task" : in_quotes(replace_all(fault.target.text(), "${", "$${")));
  if (fault.after > 0) text += fmt::format(", after: {}", fault.after);
  if (fault.count) text += fmt::format(", count: {}", *fault.count);
  if (fault.lasts) text += ", for: " + plan::as::written(*fault.lasts);
  return text + "}";
}

std::string to_yaml(const Case& one) {
  auto text = fmt::format("- name: {}\n  question: {}\n", one.name, in_quotes(one.question));
  if (one.faults.size() == 1) return text + fmt::format("  fault: {}\n", to_yaml(one.faults[0]));
  text += "  faults:\n";
  for (const auto& fault : one.faults) text += fmt::format("    - {}\n", to_yaml(fault));
  return text;
}

std::string name_from(std::string_view text) {
  static const Regex others("[^a-z0-9]+");
  static const Regex ends("^-|-$");
  return ends.replace(others.replace(lower(text), "-").substr(0, longest_name), "");
}

}  // namespace squall::explore
