#include "plan/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace squall::plan {
namespace {

void read_key(const KeyRow& row, const yaml::Node& node, Values& values) {
  const auto& value = row.value;
  if (value.count == Value::Count::list) yaml::list(node);
  const bool many = value.count == Value::Count::list || value.count == Value::Count::one_or_list;
  const auto items = many ? yaml::one_or_many(node) : std::vector{&node};
  if (items.empty() && !row.rules.if_empty.empty())
    fail(node.place, fmt::format("\"{}\" is empty", row.name), row.rules.if_empty);
  std::set<std::string> seen;
  for (const auto* item : items) {
    if (row.rules.no_variables && contains(item->text, "${"))
      fail(item->place, fmt::format("\"{}\" cannot hold a variable", row.name), "write it out");
    if (value.read)
      value.read(*item, values);
    else if (value.open)
      value.open().read(*item, values);
    if (!row.rules.if_repeated.empty() && !seen.insert(lower(trim(values.text(*item)))).second)
      fail(item->place, as_written(*item) + " is listed twice", row.rules.if_repeated);
  }
}

}  // namespace

KeyRules required(std::string hint, std::string_view unless) {
  return {.need = {{std::move(hint), unless}}};
}

KeyRules only_if(std::function<bool()> holds, std::string message, std::string hint) {
  return {.only_if = {std::move(holds), std::move(message), std::move(hint)}};
}

const KeyRow* KeyTable::find(std::string_view name) const {
  const auto found = std::ranges::find(rows, name, &KeyRow::name);
  return found == rows.end() ? nullptr : &*found;
}

yaml::Map KeyTable::checked(const yaml::Node& node) const {
  std::string names;
  for (const auto& row : rows) names.append(" ").append(row.name);
  return {node, what, trim(names)};
}

void KeyTable::read(const yaml::Node& node, Values& values) const {
  if (!shorthand.empty() && !node.is_map()) return read_key(*find(shorthand), node, values);
  const auto map = checked(node);
  const auto given = [&](std::string_view key) { return !key.empty() && map.find(key) != nullptr; };
  for (const auto& row : rows) {
    const auto& rules = row.rules;
    const auto waives = [&](std::string_view word) {
      const auto* other = map.find(rules.need->unless_key);
      return other != nullptr && equal_nocase(trim(other->text), word);
    };
    if (rules.need && !rules.skip && std::ranges::none_of(split(rules.need->unless, ' '), given) &&
        std::ranges::none_of(rules.need->has_word, waives))
      map.need(row.name, rules.need->hint);
    if (!given(row.name)) continue;
    if (rules.only_if.holds && !rules.only_if.holds())
      map.refuse(row.name, rules.only_if.message, rules.only_if.hint);
    for (const auto other : split(rules.excludes.keys, ' '))
      map.refuse(other, replace_all(rules.excludes.message, "{}", other), rules.excludes.hint);
    if (!rules.skip) read_key(row, *map.find(row.name), values);
  }
  if (finish) finish(map);
}

std::string as::written(Duration duration) {
  const auto count = std::chrono::round<std::chrono::milliseconds>(duration).count();
  return count % 1000 == 0 ? fmt::format("{}s", count / 1000) : fmt::format("{}ms", count);
}

Value as::size(std::optional<std::size_t>& stored, std::size_t least) {
  return value(Type::size, stored,
               [=](Values& values, const yaml::Node& node) { return values.size(node, least); });
}

Value as::map(std::function<KeyTable()> open, Value::Count count) {
  return {.type = Type::map, .count = count, .open = std::move(open)};
}

}  // namespace squall::plan
