#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/random.h"
#include "loader/sections.h"

namespace squall::loader {
namespace {

// The rest of a task says how to reach the agent, which differs from one machine to the next.
constexpr std::array deciding_task_keys{"payload",   "deadline", "real_time_deadline",
                                        "objective", "settle",   "max_attempts",
                                        "effects",   "fallback", "success",
                                        "failure",   "warning",  "verify",
                                        "reads",     "ignore"};

// Nor does an address or a credential make an experiment any easier. Stored digests depend on this
// list, so it does not follow the redactor's.
bool is_address_or_secret(const std::string& name, const std::string& value, bool is_text) {
  static const Regex last_word(
      "(?i)(^|_)(port|host|url|addr|address|dir|home|token|secret|password)$");
  // In a signal or a call's pattern, a key is the name of something in a store.
  static const Regex key("(?i)(^|_)key$");
  return last_word.found_in(name) || (is_text && key.found_in(name)) || contains(value, "://");
}

Environment without_addresses(const Environment& environment, bool is_text) {
  return [environment, is_text](const std::string& name) {
    const auto value = environment(name);
    return is_address_or_secret(name, value.value_or(""), is_text) ? "-" : value;
  };
}

// Two ways of writing one number or duration give the same.
std::optional<std::string> as_quantity(std::string_view text) {
  if (const auto number = parse_number<int>(trim(text))) return std::to_string(*number);
  const auto span = parse_span(text);
  if (!span) return std::nullopt;
  return *span % 1s == 0s ? fmt::format("{}s", *span / 1s)
                          : fmt::format("{}ms", seconds(*span) * 1e3);
}

class Collector {
 public:
  explicit Collector(const Environment& environment)
      : as_set_(environment),
        for_settings_(without_addresses(environment, false)),
        for_text_(without_addresses(environment, true)) {}

  // `is_text`: it may hold anything, so only a digest of it is kept.
  void add(const yaml::Node& node, const std::string& path, bool is_text) {
    for (std::size_t i = 0; i < node.items.size(); ++i)
      add(node.items[i], node.is_map() && !is_text ? path + "." + lower(node.keys[i].text) : path,
          is_text);
    if (!node.is_scalar() || !contains(replace_all(node.text, "${SQUALL_TASK}", ""), "${")) return;
    try {
      const auto quantity = is_text ? std::nullopt : as_quantity(as_set_.expand(node));
      values_.push_back(
          path + "=" +
          quantity.value_or("#" + digest((is_text ? for_text_ : for_settings_).expand(node), 8)));
    } catch (const UsageError&) {
      return;  // it has been read already, so this is a value in which `${` is only text
    }
  }

  std::vector<std::string> sorted() && {
    std::ranges::sort(values_);
    return std::move(values_);
  }

 private:
  Variables as_set_;
  Variables for_settings_;
  Variables for_text_;
  std::vector<std::string> values_;
};

}  // namespace

std::vector<std::string> variable_values(const yaml::Node& experiment,
                                         const yaml::Node& effective_task,
                                         const Environment& environment) {
  Collector collector(environment);
  const auto faults = fault_nodes(experiment);
  for (std::size_t i = 0; i < faults.size(); ++i)
    collector.add(*faults[i], faults.size() == 1 ? "fault" : fmt::format("faults.{}", i + 1),
                  false);
  for (const auto* key : {"load", "trials"})
    if (const auto* node = experiment.find(key)) collector.add(*node, key, false);
  for (const std::string_view key : deciding_task_keys)
    if (const auto* node = effective_task.find(key))
      collector.add(*node, fmt::format("task.{}", key), key == "payload" || key == "verify");
  return std::move(collector).sorted();
}

}  // namespace squall::loader
