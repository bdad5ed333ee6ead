#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "plan/yaml.h"

namespace squall::plan::yaml {

const Node* Node::find(std::string_view key) const {
  for (std::size_t i = 0; i < keys.size(); ++i)
    if (keys[i].text == key) return &items[i];
  return nullptr;
}

Map::Map(const Node& node, std::string_view what, std::string_view keys)
    : node_(&node), what_(what) {
  const auto patterns = split(keys, ' ');
  std::vector<std::string> known;
  for (const auto pattern : patterns)
    if (!contains(pattern, "*")) known.emplace_back(pattern);
  if (!node.is_map())
    fail(node.place, fmt::format("{} must be a map of keys and values", what),
         "its keys are " + join(known, ", "));
  for (const auto& key : node.keys) {
    if (std::ranges::any_of(patterns, [&](auto one) { return glob_matches(one, key.text); }))
      continue;
    // What follows the colon is a value, and may be a secret.
    const auto name = shorten(key.text.substr(0, key.text.find_first_of(":=")), 60);
    fail(key.place, fmt::format("unknown key \"{}\" in {}", name, what),
         contains(key.text, ":") ? "put a space after the colon" : suggest(name, known));
  }
}

const Node& Map::need(std::string_view key, std::string_view hint) const {
  const auto* found = find(key);
  if (found == nullptr)
    fail(node_->place, fmt::format("{} needs \"{}\"", what_, key),
         hint.empty() ? fmt::format("add \"{}:\" here", key) : std::string(hint));
  return *found;
}

void Map::refuse(std::string_view key, std::string_view message, std::string_view hint) const {
  for (const auto& written : node_->keys)
    if (written.text == key) fail(written.place, message, hint);
}

void wrong_type(const Node& node, std::string_view wanted, std::string_view hint) {
  const auto subject = node.name.empty() ? "this" : '"' + node.name + '"';
  if (node.is_null())
    fail(node.place, subject + " has no value", fmt::format("give it {}, or remove it", wanted));
  fail(node.place, fmt::format("{} must be {}", subject, wanted), hint);
}

void refuse_comma_in_number(const Place& place) {
  fail(place, "a comma cannot stand in a number",
       "write a fraction with a point, and nothing between thousands");
}

const std::string& text(const Node& node) {
  if (!node.is_scalar())
    wrong_type(node, "text", "put it in quotes if it holds \": \" or starts with a bracket");
  return node.text;
}

const std::vector<Node>& list(const Node& node) {
  if (!node.is_list()) wrong_type(node, "a list", "start each item with \"- \"");
  return node.items;
}

std::vector<const Node*> one_or_many(const Node& node) {
  if (!node.is_list()) return {&node};
  std::vector<const Node*> items;
  items.reserve(node.items.size());
  for (const auto& item : node.items) items.push_back(&item);
  return items;
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  if (const auto near = nearest_word(word, choices)) return "did you mean \"" + *near + "\"?";
  return choices.empty() ? "" : "use one of: " + join(choices, ", ");
}

}  // namespace squall::plan::yaml
