#include "explore/case.h"

#include <fmt/core.h>

#include "base/regex.h"
#include "base/words.h"
#include "plan/yaml_write.h"

namespace squall::explore {
namespace {

constexpr std::size_t longest_name = 80;

std::string in_quotes(std::string_view text) { return plan::yaml::in_quotes(printable(text)); }

std::string span_of(Duration duration) {
  const auto count = std::chrono::round<std::chrono::milliseconds>(duration).count();
  return count % 1000 == 0 ? fmt::format("{}s", count / 1000) : fmt::format("{}ms", count);
}

// Only the keys that explore's own faults use.
template <class How>
std::string keys_of(const How& how) {
  std::string keys;
  if constexpr (requires { how.mode; }) keys += fmt::format(", mode: {}", word(how.mode));
  if constexpr (std::is_same_v<How, plan::Outage>)
    if (how.status != plan::Outage{}.status) keys += fmt::format(", status: {}", how.status);
  if constexpr (std::is_same_v<How, plan::Latency>) keys += ", delay: " + span_of(how.delay);
  if constexpr (std::is_same_v<How, plan::RateLimit>)
    if (how.mode == How::Mode::rate) keys += ", retry_after: " + span_of(how.retry_after);
  if constexpr (std::is_same_v<How, plan::Corrupt>) {
    keys += fmt::format(", mutations: [{}]", word(how.mutations.at(0)));
    if (how.field) keys += ", field: " + in_quotes(*how.field);
  }
  return keys;
}

}  // namespace

std::string to_yaml(const plan::Fault& fault) {
  auto text = fmt::format(
      "{{kind: {}{}, target: {}", word(fault.kind()),
      std::visit([](const auto& how) { return keys_of(how); }, fault.how),
      fault.targets_task() ? "task" : in_quotes(replace_all(fault.target.text(), "${", "$${")));
  if (fault.after > 0) text += fmt::format(", after: {}", fault.after);
  if (fault.count) text += fmt::format(", count: {}", *fault.count);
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
