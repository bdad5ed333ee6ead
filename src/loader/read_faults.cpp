#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "loader/sections.h"

namespace squall::loader {
namespace {

using Targets = faults::Definition::Targets;
constexpr auto name_a_call = "name a dependency, or a call to one";

Words kind_words() {
  Words words;
  for (auto& fault : faults::all_kinds())
    words.emplace_back(word(fault.kind()), faults::kind_of(fault).description);
  return words;
}

// A fault of the node's kind, with its default settings.
Fault read_kind(const Node& node, Values& values, const Loading& loading) {
  auto all = faults::all_kinds();
  if (const auto* kind = node.find("kind"))
    return all.at(static_cast<std::size_t>(
        *from_word<FaultKind>(values.choice(*kind, "fault kind", kind_words()))));
  // A key that no kind has may be a misspelt `kind`.
  KeyTable any{"a fault", fault_keys(all.front(), {}, loading).rows};
  for (auto& fault : all)
    for (auto& row : faults::kind_of(fault).keys)
      if (node.is_map() && any.find(row.name) == nullptr) any.rows.push_back(std::move(row));
  any.checked(node).need("kind", "add one of: " + join(all_words<FaultKind>(), ", "));
  return {};
}

CallPattern read_target(const Node& node, Values& values, FaultKind kind, Targets targets,
                        const Loading& loading) {
  const bool task = node.is_scalar() && equal_nocase(trim(values.text(node)), "task");
  if (task && targets == Targets::calls)
    fail(node.place, fmt::format("the {} fault cannot target the task", word(kind)), name_a_call);
  if (!task && targets == Targets::task)
    fail(node.place, fmt::format("the {} fault can target only the task", word(kind)),
         "write target: task");
  return task ? CallPattern{.dependency = "task"} : read_pattern(node, values, loading);
}

// The kinds that apply, each with its modes where they decide: "outage (reset, hang), latency".
std::string applicable(const Dependency& dependency, Values& values) {
  std::vector<std::string> kinds;
  for (auto& fault : faults::all_kinds()) {
    if (!faults::applies(fault, dependency)) continue;
    kinds.emplace_back(word(fault.kind()));
    const auto kind = faults::kind_of(fault);
    if (kind.mode.empty()) continue;
    std::vector<std::string> modes;
    const auto& setting = std::ranges::find(kind.keys, "mode", &KeyRow::name)->value;
    for (const auto& [mode, meaning] : setting.words) {
      setting.read({.kind = Node::Kind::scalar, .text = std::string(mode)}, values);
      if (faults::applies(fault, dependency)) modes.emplace_back(mode);
    }
    kinds.back() += " (" + join(modes, ", ") + ")";
  }
  return join(kinds, ", ");
}

void check_dependency(Fault fault, const Dependency& dependency, const Node& node, Values& values,
                      const Loading& loading) {
  const auto* mode = faults::kind_of(fault).mode.empty() ? nullptr : node.find("mode");
  const auto& culprit = mode != nullptr ? *mode : *node.find("kind");
  if (!faults::applies(fault, dependency))
    fail(culprit.place,
         fmt::format("{} cannot apply to \"{}\", whose protocol is {}{}", as_written(culprit),
                     dependency.name, dependency.protocol->name,
                     dependency.command ? " over stdio" : ""),
         "these can: " + applicable(dependency, values));
  if (fault.is_outage(Outage::Mode::kill) && !dependency.command &&
      std::ranges::count(loading.plan.services, dependency.name, &Service::name) == 0)
    fail(culprit.place, fmt::format("there is no service called \"{}\" to kill", dependency.name),
         fmt::format("give its entry in \"services\" the key name: {}", dependency.name));
}

Fault read_fault(const Node& node, Values& values, const Loading& loading) {
  auto fault = read_kind(node, values, loading);
  fault_keys(fault, faults::kind_of(fault), loading).read(node, values);
  for (const auto& dependency : loading.plan.dependencies)
    if (glob_matches(fault.target.dependency, dependency.name))
      check_dependency(fault, dependency, node, values, loading);
  return fault;
}

}  // namespace

std::vector<const Node*> fault_nodes(const Node& experiment) {
  if (const auto* one = experiment.find("fault")) return {one};
  return yaml::one_or_many(*experiment.find("faults"));
}

KeyTable fault_keys(Fault& fault, const faults::Definition& kind, const Loading& loading) {
  const auto target = [&, targets = kind.targets](Values& values, const Node& node) {
    return read_target(node, values, fault.kind(), targets, loading);
  };
  const auto on_calls = [&](std::string_view key) {
    return only_if([&] { return !fault.targets_task(); },
                   fmt::format("\"{}\" has no effect with target: task", key),
                   "the task meets the fault once, as it is sent");
  };
  static const auto kinds = kind_words();
  KeyTable table{
      fmt::format("this {} fault", word(fault.kind())),
      {{"kind", {.type = Type::word, .words = kinds}, "What goes wrong.", required()},
       {"target", as::value(Type::pattern, fault.target, target),
        "A dependency, a call (DEPENDENCY VERB PATH), or task.",
        required(kind.targets == Targets::task ? "write target: task" : name_a_call)},
       {"after", as::integer(fault.after, 0), "Matching calls of the task that pass first.",
        on_calls("after")},
       {"count",
        as::integer(fault.count, 1),
        "How many calls are hit. Default: all, until the task ends.",
        {.only_if = on_calls("count").only_if,
         .excludes = {"for", "a fault has \"count\" or \"for\", not both", "remove one"}}},
       {"for", as::positive_duration(fault.lasts),
        "How long the fault lasts. Default: until the task ends.", on_calls("for")},
       {"turn", as::integer(fault.turn, 1, static_cast<int>(limits::turns)),
        "The turn of a conversation at which the fault starts.", on_calls("turn")}},
      kind.check};
  table.rows.insert(table.rows.end(), kind.keys.begin(), kind.keys.end());
  return table;
}

Value faults_value(std::vector<Fault>& faults, Value::Count count, const Loading& loading) {
  const auto add = [&](const Node& node, Values& values) {
    if (node.is_list() && node.name == "fault")
      yaml::wrong_type(node, "one fault", "call a list \"faults\"");
    if (loading.use == Use::record) return;
    faults.push_back(read_fault(node, values, loading));
    if (std::ranges::count(faults, FaultKind::corrupt, &Fault::kind) > 1)
      fail(node.place, "an experiment can have only one corrupt fault",
           "give this one an experiment of its own");
  };
  return {Type::fault, count, add};
}

}  // namespace squall::loader
