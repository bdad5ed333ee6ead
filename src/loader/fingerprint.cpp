#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/random.h"
#include "loader/sections.h"
#include "plan/payload.h"

// Acceptances in users' repositories hold these digests, so the canonical form must never change.
// A key that is absent or at its default adds nothing to it, which leaves room for new keys.
namespace squall::loader {
namespace {

using yaml::Node;

enum class Form { text, word, number, size, duration, rate, pattern, presence, payload };

struct Rule {
  std::string_view path;  // `*` matches any text
  Form form = Form::text;
  std::string_view usual;  // the default, in canonical form; a set's items are separated by spaces
  bool set = false;        // one item or a list, in any order
};

constexpr std::array rules{
    Rule{"*.kind", Form::word},
    Rule{"*.target", Form::pattern},
    Rule{"*.after", Form::number, "0"},
    Rule{"*.count", Form::number},
    Rule{"*.for", Form::duration},
    Rule{"outage.mode", Form::word, "reset"},
    Rule{"outage.status", Form::number, "503"},
    Rule{"latency.delay", Form::duration, "0"},
    Rule{"latency.jitter", Form::duration, "0"},
    Rule{"latency.at", Form::word, "first-byte"},
    Rule{"corrupt.mutations", Form::word, "", true},
    Rule{"credential.mode", Form::word, "expire"},
    Rule{"rate-limit.mode", Form::word, "rate"},
    Rule{"rate-limit.retry_after", Form::duration, "1000000"},
    Rule{"stream.mode", Form::word, "cut"},
    Rule{"stream.after_events", Form::number},
    Rule{"network.bandwidth", Form::size},
    Rule{"network.slice", Form::size},
    Rule{"network.limit_bytes", Form::size},
    Rule{"network.slow_close", Form::duration},
    Rule{"*.mode", Form::word},
    Rule{"task.http.method", Form::word, "post"},
    Rule{"task.http.listen", Form::presence},
    Rule{"task.queue.type", Form::word, "list"},
    Rule{"task.queue.field", Form::text, "data"},
    Rule{"task.queue.isolated", Form::word, "false"},
    Rule{"task.payload", Form::payload},
    Rule{"task.deadline", Form::duration, "60000000"},
    Rule{"task.objective", Form::duration},
    Rule{"task.settle", Form::duration, "500000"},
    Rule{"task.max_attempts", Form::number, "10"},
    Rule{"task.effects", Form::pattern, "", true},
    Rule{"task.effects.call", Form::pattern},
    Rule{"task.effects.m*", Form::number, "1"},
    Rule{"task.fallback", Form::pattern, "", true},
    Rule{"task.*.call", Form::pattern, "", true},
    Rule{"task.key.header", Form::word},
    Rule{"load.rate", Form::rate},
    Rule{"load.duration", Form::duration},
    Rule{"trials", Form::number, "1"},
    Rule{"expect", Form::word, "degraded recovered", true},
};

Rule rule_for(const std::string& path) {
  if (path.starts_with("task.http.headers.")) return {};
  const auto found =
      std::ranges::find_if(rules, [&](const Rule& rule) { return glob_matches(rule.path, path); });
  return found == rules.end() ? Rule{} : *found;
}

std::string normal_pattern(std::string_view text) {
  auto pattern = parse_call_pattern(text);
  if (equal_nocase(pattern.dependency, "task")) return "task";
  if (pattern.path == "*") pattern.path.clear();
  if (pattern.names_whole_dependency()) pattern.verb.clear();
  return pattern.text();
}

// What does not parse stays as it is: the record must read a file that `run` would refuse.
std::string normal(const std::string& written, Form form) {
  // Replicas on one machine listen at different addresses, and run the same experiment.
  if (form == Form::presence) return "given";
  auto text = replace_all(written, "${SQUALL_TASK}", task_placeholder);
  if (contains(written, "$${")) return written;
  if (contains(text, "${")) return text;
  switch (form) {
    case Form::word: return lower(trim(text));
    case Form::pattern: return normal_pattern(text);
    case Form::number:
      if (const auto number = parse_number<int>(trim(text))) return std::to_string(*number);
      break;
    case Form::size:
      if (const auto bytes = parse_bandwidth(text)) return std::to_string(*bytes);
      break;
    case Form::duration:
      if (const auto span = parse_span(text)) return std::to_string(span->count());
      break;
    case Form::rate:
      if (const auto rate = parse_rate(text)) return fmt::format("{:.9g}", *rate);
      break;
    case Form::presence:
    case Form::text:
    case Form::payload: break;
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

std::string canonical(const Node& node, const std::string& path);

std::string canonical_map(const Node& node, const std::string& path) {
  std::map<std::string, std::string> entries;
  for (std::size_t i = 0; i < node.keys.size(); ++i) {
    const auto key = path == "task.http.headers" ? lower(node.keys[i].text) : node.keys[i].text;
    entries[key] = canonical(node.items[i], fmt::format("{}.{}", path, key));
  }
  return map_of(entries);
}

std::string canonical_set(const Node& node, const std::string& path, const Rule& rule) {
  const bool effects = path == "task.effects";
  std::vector<std::string> items;
  for (const auto* item : yaml::one_or_many(node)) {
    const auto text = atom(normal(item->text, rule.form));
    items.push_back(item->is_map() ? canonical_map(*item, path)
                    : effects      ? map_of({{"call", text}})
                                   : text);
  }
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  std::vector<std::string> usual;
  for (const auto one : split(rule.usual, ' '))
    if (!one.empty()) usual.push_back(atom(one));
  // `effects: []` says that there are none, which is more than saying nothing.
  return items == usual && !effects ? "" : list_of(items);
}

std::string canonical(const Node& node, const std::string& path) {
  const auto rule = rule_for(path);
  if (rule.set) return canonical_set(node, path, rule);
  if (rule.form == Form::payload && !node.is_scalar())
    return atom(to_json(with_sorted_keys(node),
                        [](const Node& scalar) { return normal(scalar.text, Form::text); }));
  if (node.is_map()) return canonical_map(node, path);
  if (node.is_list()) {
    std::vector<std::string> items;
    items.reserve(node.items.size());
    for (const auto& item : node.items) items.push_back(atom(normal(item.text, rule.form)));
    return list_of(items);
  }
  const auto text = normal(node.text, rule.form);
  return text == rule.usual && !path.starts_with("task.http.headers.") ? "" : atom(text);
}

}  // namespace

std::string fingerprint(const Node& experiment, const Node& effective_task) {
  std::vector<std::string> faults;
  for (const auto* fault : fault_nodes(experiment)) {
    const auto* kind = fault->find("kind");
    faults.push_back(canonical_map(*fault, kind != nullptr ? lower(trim(kind->text)) : ""));
  }
  std::map<std::string, std::string> parts{{"faults", list_of(faults)},
                                           {"task", canonical(effective_task, "task")}};
  for (const auto* key : {"load", "trials", "expect"})
    if (const auto* node = experiment.find(key)) parts[key] = canonical(*node, key);
  return digest(map_of(parts));
}

}  // namespace squall::loader
