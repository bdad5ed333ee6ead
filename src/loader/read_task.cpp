#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "loader/sections.h"
#include "plan/lookalikes.h"
#include "plan/payload.h"

namespace squall::loader {
namespace {

using yaml::Map;
using yaml::Node;

constexpr std::string_view task_keys =
    "http queue enqueue payload deadline objective settle max_attempts effects fallback "
    "success failure warning reset verify key";

Map task_map(const Node& node) { return {node, "\"task\"", task_keys}; }

std::optional<std::pair<Node, Node>> take(Node& map, std::string_view key) {
  const auto found = std::ranges::find(map.keys, key, &Node::text);
  if (found == map.keys.end()) return std::nullopt;
  const auto value = map.items.begin() + (found - map.keys.begin());
  std::pair entry{std::move(*found), std::move(*value)};
  map.items.erase(value);
  map.keys.erase(found);
  return entry;
}

// A null value removes the key that it overrides.
void put(Node& map, const Node& key, const Node& value) {
  if (take(map, key.text) && value.is_null()) return;
  map.keys.push_back(key);
  map.items.push_back(value);
}

void overlay(Node& task, const Node& layer) {
  const auto map = task_map(layer);
  if (const auto* queue = map.find("queue");
      queue != nullptr && queue->find("enqueue") != nullptr) {
    map.refuse("enqueue", "\"enqueue\" is given twice", "keep the one under \"queue\"");
    take(task, "enqueue");
  }
  for (std::size_t i = 0; i < layer.keys.size(); ++i) put(task, layer.keys[i], layer.items[i]);
}

void move_enqueue_into_queue(Node& task) {
  const auto queue = std::ranges::find(task.items, "queue", &Node::name);
  if (queue == task.items.end() || !queue->is_map() || task.find("enqueue") == nullptr) return;
  const auto [key, command] = *take(task, "enqueue");
  put(*std::ranges::find(task.items, "queue", &Node::name), key, command);
}

HttpEntry read_http(const Node& node, Values& values, const Declared& declared) {
  const Map map(node, "\"http\"", "url method headers listen tls");
  const auto& url = map.need("url");
  HttpEntry http{.url = values.url(
                     url, http_schemes,
                     replace_all(values.nonempty_text(url), task_placeholder, "%7B%7Btask%7D%7D"))};
  if (const auto* method = map.find("method")) http.method = upper(values.http_token(*method));
  if (const auto* headers = map.find("headers")) http.headers = values.headers(*headers);
  if (const auto* listen = map.find("listen")) {
    http.listen = read_listen(*listen, values, declared);
    if (http.listen == http.url.address)
      fail(listen->place, "\"listen\" is the agent's own address",
           "squall stands in front of the agent, on another port");
  } else {
    map.refuse("tls", "\"tls\" has no effect without \"listen\"",
               "it is the certificate of squall's own listener");
  }
  if (const auto* tls = map.find("tls")) http.tls = values.certificate(*tls);
  return http;
}

std::string read_queue_name(const Node& node, Values& values) {
  auto name = values.nonempty_text(node);
  if (contains(name, task_placeholder))
    fail(node.place, fmt::format("\"{}\" cannot hold {}", node.name, task_placeholder),
         "all tasks share the queue");
  return name;
}

Queue read_queue(const Node& node, Values& values, const Declared& declared) {
  const Map map(node, "\"queue\"", "dependency name type dead_letter field enqueue isolated");
  const auto& dependency = map.need("dependency");
  Queue queue{.dependency = values.nonempty_text(dependency)};
  const auto broker = std::ranges::find(declared.dependencies, queue.dependency, &Dependency::name);
  if (broker == declared.dependencies.end())
    no_such_dependency(dependency, queue.dependency, declared);
  if (!broker->protocol->holds_queues)
    fail(dependency.place, as_written(dependency) + " cannot hold a queue",
         "name a dependency whose protocol is " +
             protocols::names_with(&protocols::Protocol::holds_queues));
  if (!broker->protocol->queue_types)
    for (const auto* key : {"type", "field"})
      map.refuse(key, fmt::format("a queue on {} has no \"{}\"", broker->protocol->name, key),
                 "remove it");
  queue.name = read_queue_name(map.need("name"), values);
  if (const auto* type = map.find("type")) queue.type = values.word<Queue::Type>(*type, "type");
  if (const auto* dead = map.find("dead_letter")) {
    queue.dead_letter = read_queue_name(*dead, values);
    if (queue.dead_letter == queue.name)
      fail(dead->place, "\"dead_letter\" is the queue itself", "name another key");
  }
  if (queue.type != Queue::Type::stream)
    map.refuse("field", "\"field\" has no effect on a list", "add type: stream, or remove it");
  if (const auto* field = map.find("field")) queue.field = read_queue_name(*field, values);
  if (const auto* enqueue = map.find("enqueue")) queue.enqueue = values.command(*enqueue);
  if (const auto* isolated = map.find("isolated")) queue.isolated = values.boolean(*isolated);
  return queue;
}

std::vector<CallPattern> read_patterns(const Node& node, Values& values, const Declared& declared) {
  std::vector<CallPattern> patterns;
  for (const auto* item : yaml::one_or_many(node))
    patterns.push_back(read_pattern(*item, values, declared));
  return patterns;
}

Regex read_regex(const Node& node, Values& values) {
  refuse_lookalike_spaces(node);
  const auto pattern = replace_all(values.text(node), task_placeholder, R"([\w-]+)");
  std::optional<Regex> regex;
  try {
    regex.emplace(pattern);
  } catch (const UsageError& error) {
    // After a colon RE2 quotes the pattern, variables expanded.
    const std::string_view reason = error.what();
    fail(node.place,
         fmt::format("this regular expression does not compile: {}",
                     reason.substr(0, reason.find(':'))),
         "the syntax is RE2's: no look-around or back-references");
  }
  if (regex->found_in(""))
    fail(node.place, "this regular expression matches the empty text",
         "make it require at least one character");
  return *regex;
}

Signal read_signal(const Node& node, Values& values, const Declared& declared) {
  const Map map(node, '"' + node.name + '"', "output call body");
  Signal signal;
  if (const auto* output = map.find("output")) signal.output = read_regex(*output, values);
  if (const auto* call = map.find("call")) signal.calls = read_patterns(*call, values, declared);
  if (const auto* body = map.find("body")) {
    if (signal.calls.empty())
      fail(body->place, "\"body\" is what a call holds, so it needs \"call\"",
           "for the agent's own reply, write \"output\"");
    signal.body = read_regex(*body, values);
  }
  if (!signal.declared())
    fail(node.place, fmt::format("\"{}\" needs \"output\" or \"call\"", node.name));
  return signal;
}

Effect read_effect(const Node& node, Values& values, const Declared& declared) {
  if (!node.is_map()) return {.call = read_pattern(node, values, declared)};
  const Map map(node, "an effect", "call min max");
  Effect effect{.call = read_pattern(map.need("call"), values, declared)};
  if (const auto* min = map.find("min")) effect.min = values.integer(*min, 0);
  if (const auto* max = map.find("max")) effect.max = values.integer(*max, 0);
  if (effect.min > effect.max)
    fail(map.find(map.find("min") != nullptr ? "min" : "max")->place, "\"min\" is above \"max\"",
         "each is 1 unless you set it");
  return effect;
}

Key read_key(const Node& node, Values& values) {
  const Map map(node, "\"key\"", "header json");
  if (node.keys.empty()) fail(node.place, "\"key\" takes \"header\", \"json\" or both");
  Key key;
  if (const auto* header = map.find("header")) key.header = lower(values.http_token(*header));
  if (const auto* json = map.find("json")) key.json = values.json_pointer(*json);
  return key;
}

std::string read_payload(const Node& node, Values& values) {
  if (node.is_null()) yaml::wrong_type(node, "text, a map or a list");
  if (node.is_scalar()) return values.text(node);
  return to_json(node, [&](const Node& scalar) { return values.text(scalar); });
}

void read_timing(const Map& map, Values& values, Task& task) {
  if (const auto* node = map.find("deadline")) task.deadline = values.positive_duration(*node);
  if (const auto* node = map.find("settle")) task.settle = values.duration(*node);
  if (const auto* node = map.find("objective")) {
    task.objective = values.positive_duration(*node);
    const auto* deadline = map.find("deadline");
    if (task.objective > task.deadline)
      fail(node->place, "the objective is past the deadline",
           deadline != nullptr
               ? fmt::format("lower it, or raise the deadline on line {}", deadline->place.line())
               : fmt::format("lower it, or raise \"deadline\" from {}", show(task.deadline)));
  }
}

}  // namespace

Node effective_task(const Node& root, const Node* experiment) {
  Node task{.kind = Node::Kind::map, .place = root.place};
  for (const auto* owner : {&root, experiment})
    if (const auto* layer = owner != nullptr ? owner->find("task") : nullptr) overlay(task, *layer);
  move_enqueue_into_queue(task);
  return task;
}

bool is_task_key(std::string_view key) {
  return std::ranges::count(split(task_keys, ' '), key) > 0;
}

Task read_task(const Node& task, Values& values, const Declared& declared) {
  const auto map = task_map(task);
  Task result;
  if (const auto* node = map.find("http")) {
    map.refuse("queue", "a task has \"http\" or \"queue\", not both",
               "keep the one the agent uses");
    result.http = read_http(*node, values, declared);
  }
  if (const auto* node = map.find("queue")) result.queue = read_queue(*node, values, declared);
  map.refuse("enqueue", "\"enqueue\" has no effect without \"queue\"", "say which queue it feeds");
  if (const auto* node = map.find("payload")) result.payload = read_payload(*node, values);
  read_timing(map, values, result);
  if (const auto* node = map.find("max_attempts")) result.max_attempts = values.integer(*node, 1);
  if (const auto* node = map.find("effects")) {
    result.effects.emplace();
    for (const auto* item : yaml::one_or_many(*node))
      result.effects->push_back(read_effect(*item, values, declared));
  }
  if (const auto* node = map.find("fallback"))
    result.fallback = read_patterns(*node, values, declared);
  if (const auto* node = map.find("success")) result.success = read_signal(*node, values, declared);
  if (const auto* node = map.find("failure")) result.failure = read_signal(*node, values, declared);
  if (const auto* node = map.find("warning")) result.warning = read_signal(*node, values, declared);
  if (const auto* node = map.find("reset")) result.reset = values.command(*node);
  if (const auto* node = map.find("verify")) result.verify = values.command(*node);
  if (const auto* node = map.find("key")) result.key = read_key(*node, values);
  return result;
}

}  // namespace squall::loader
