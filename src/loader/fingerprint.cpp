#include <fmt/core.h>

#include <map>
#include <set>

#include "base/random.h"
#include "loader/sections.h"
#include "plan/payload.h"

// Acceptances in users' repositories hold these digests, so the canonical form must never change.
// A key that is absent or at its default adds nothing to it, which leaves room for new keys.
namespace squall::loader {
namespace {

std::string normal_pattern(std::string_view text) {
  auto pattern = parse_call_pattern(text);
  if (equal_nocase(pattern.dependency, "task")) return "task";
  if (pattern.path == "*") pattern.path.clear();
  if (pattern.names_whole_dependency()) pattern.verb.clear();
  return pattern.text();
}

// What does not parse stays as it is: the record must read a file that `run` would refuse.
std::string normal(const std::string& written, Type type) {
  // Replicas on one machine listen at different addresses, and run the same experiment.
  if (type == Type::address) return "given";
  auto text = replace_all(written, "${SQUALL_TASK}", task_placeholder);
  if (contains(written, "$${")) return written;
  if (contains(text, "${")) return text;
  switch (type) {
    case Type::word:
    case Type::token:
    case Type::boolean: return lower(trim(text));
    case Type::pattern: return normal_pattern(text);
    case Type::integer:
      if (const auto number = parse_number<int>(trim(text))) return std::to_string(*number);
      break;
    case Type::size:
    case Type::bandwidth:
      if (const auto bytes = parse_bandwidth(text)) return std::to_string(*bytes);
      break;
    case Type::duration:
      if (const auto span = parse_span(text)) return std::to_string(span->count());
      break;
    case Type::rate:
      if (const auto rate = parse_rate(text)) return fmt::format("{:.9g}", *rate);
      break;
    default: break;
  }
  return text;
}

// With its length in front, no text can pass for structure.
std::string atom(std::string_view text) { return fmt::format("{}:{}", text.size(), text); }

std::string list_of(const std::vector<std::string>& items) { return "[" + join(items, "") + "]"; }

// An empty value is a default, and is left out.
std::string map_of(const std::map<std::string, std::string>& entries) {
  std::string text;
  for (const auto& [key, value] : entries)
    if (!value.empty()) text.append(atom(key)).append(value);
  return text.empty() ? "" : "{" + text + "}";
}

Node with_sorted_keys(Node node) {
  for (auto& item : node.items) item = with_sorted_keys(std::move(item));
  std::map<std::string, Node> sorted;
  for (std::size_t i = 0; i < node.keys.size(); ++i)
    sorted.emplace(node.keys[i].text, std::move(node.items[i]));
  std::size_t at = 0;
  for (auto& [key, item] : sorted) {
    node.keys[at].text = key;
    node.items[at++] = std::move(item);
  }
  return node;
}

std::string canonical(const Node& node, const KeyRow& row);

// A key that the table lacks counts as text.
std::string canonical_map(const Node& node, const KeyTable& table) {
  std::map<std::string, std::string> entries;
  for (std::size_t i = 0; i < node.keys.size(); ++i) {
    // Putting a proxy before squall changes no experiment.
    if (node.keys[i].text == "front") continue;
    const auto* row = table.find(node.keys[i].text);
    entries[node.keys[i].text] = canonical(node.items[i], row != nullptr ? *row : KeyRow{});
  }
  return map_of(entries);
}

std::string canonical_headers(const Node& node) {
  std::map<std::string, std::string> entries;
  for (std::size_t i = 0; i < node.keys.size(); ++i)
    entries[lower(node.keys[i].text)] = atom(normal(node.items[i].text, Type::text));
  return map_of(entries);
}

// One item or a list, in any order.
std::string canonical_set(const Node& node, const Value& value) {
  const auto table = value.open ? value.open() : KeyTable{};
  const auto* shorthand = table.find(table.shorthand);
  std::set<std::string> items;
  for (const auto* item : yaml::one_or_many(node))
    items.insert(item->is_map() ? canonical_map(*item, table)
                 : shorthand != nullptr
                     ? map_of({{std::string(shorthand->name), canonical(*item, *shorthand)}})
                     : atom(normal(item->text, value.type)));
  std::set<std::string> usual;
  for (const auto& item : value.current) usual.insert(atom(item));
  // An empty list of maps, `effects: []`, says that there are none: more than saying nothing.
  return items == usual && !value.open ? "" : list_of({items.begin(), items.end()});
}

std::string canonical(const Node& node, const KeyRow& row) {
  const auto& value = row.value;
  if (value.count == Value::Count::one_or_list) return canonical_set(node, value);
  if (value.type == Type::payload && !node.is_scalar())
    return atom(to_json(with_sorted_keys(node),
                        [](const Node& scalar) { return normal(scalar.text, Type::text); }));
  if (value.type == Type::headers) return canonical_headers(node);
  if (node.is_map()) return canonical_map(node, value.open ? value.open() : KeyTable{});
  if (node.is_list()) {
    std::vector<std::string> items;
    items.reserve(node.items.size());
    for (const auto& item : node.items) items.push_back(atom(normal(item.text, value.type)));
    return list_of(items);
  }
  const auto text = normal(node.text, value.type);
  const bool required = row.rules.need && row.rules.need->unless.empty();
  const auto usual = required || value.current.empty() ? "" : normal(value.current[0], value.type);
  return text == usual ? "" : atom(text);
}

std::string canonical_fault(const Node& node, const Loading& loading) {
  const auto* written = node.find("kind");
  for (auto& fault : faults::all_kinds())
    if (written != nullptr && equal_nocase(trim(written->text), word(fault.kind())))
      return canonical_map(node, fault_keys(fault, faults::kind_of(fault), loading));
  // The kind is a variable, or unknown. Of its own keys, only `mode` has a known type.
  Fault any;
  return canonical_map(node, fault_keys(any, {.keys = {{"mode", {Type::word}}}}, loading));
}

}  // namespace

std::string fingerprint(const Node& experiment, const Node& effective_task) {
  Loading unused;
  const auto table = experiment_keys(unused.plan.experiments.emplace_back(), unused);
  std::vector<std::string> faults;
  for (const auto* fault : fault_nodes(experiment))
    faults.push_back(canonical_fault(*fault, unused));
  std::map<std::string, std::string> parts{
      {"faults", list_of(faults)}, {"task", canonical(effective_task, *table.find("task"))}};
  for (const auto* key : {"load", "trials", "expect"})
    if (const auto* node = experiment.find(key)) parts[key] = canonical(*node, *table.find(key));
  return digest(map_of(parts));
}

}  // namespace squall::loader
