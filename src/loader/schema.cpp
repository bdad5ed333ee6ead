#include "loader/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "loader/sections.h"

namespace squall::loader {
namespace {

using boost::json::array;
using boost::json::object;

object reference(std::string_view name) {
  return {{"$ref", fmt::format("#/definitions/{}", name)}};
}
object has(std::string_view key) { return {{"required", array(1, boost::json::value(key))}}; }

void append(object& schema, std::string_view list, const auto& item) {
  schema.emplace(list, array{}).first->value().as_array().emplace_back(item);
}

// JSON Schema's patterns have no flag for letter case.
std::string in_any_case(std::string_view words) {
  std::string pattern;
  for (const char c : words)
    pattern += c >= 'a' && c <= 'z' ? fmt::format("[{}{}]", upper({&c, 1}), c) : std::string(1, c);
  return R"(^\s*()" + pattern + R"()\s*$)";
}

// An editor shows our message for a wrong type, but not for `not`.
object not_both(std::string_view one, std::string_view other) {
  const auto message = fmt::format(R"(Give "{}" or "{}", not both.)", one, other);
  return {{"if", {{"type", "object"}, {"required", array{one, other}}}},
          {"then", {{"type", "string"}, {"errorMessage", message}}}};
}

// An editor offers the words of `enum`; the pattern lets their other spellings pass.
object words_schema(const KeyRow& row) {
  object offered;
  std::vector<std::string> names;
  for (const auto& [name, meaning] : row.value.words) {
    append(offered, "enum", name);
    append(offered, "enumDescriptions", meaning);
    names.emplace_back(name);
  }
  const object spelt{
      {"type", "string"},
      {"pattern", in_any_case(join(names, "|")) + (row.rules.no_variables ? "" : R"(|\$\{)")},
      {"patternErrorMessage", "Use one of: " + join(names, ", ")}};
  return {{"anyOf", array{offered, spelt}}};
}

void add_rules(const KeyRow& row, object& schema) {
  for (const auto other : split(row.rules.excludes.keys, ' '))
    if (!other.empty()) append(schema, "allOf", not_both(row.name, other));
  if (!row.rules.need) return;
  if (row.rules.need->unless.empty()) return append(schema, "required", row.name);
  array choices(1, has(row.name));
  for (const auto other : split(row.rules.need->unless, ' ')) choices.push_back(has(other));
  for (const auto word : row.rules.need->has_word)
    choices.push_back(
        object{{"properties", object{{row.rules.need->unless_key, object{{"const", word}}}}}});
  append(schema, "allOf", object{{"anyOf", choices}});
}

// A reference to the schema, which stands once among the definitions.
object defined(std::string_view key, const object& schema, object& definitions) {
  for (const auto& [known, same] : definitions)
    if (same == schema) return reference(known);
  std::string name(key);
  while (!definitions.emplace(name, schema).second) name += '_';
  return reference(name);
}

object value_schema(const KeyRow& row, object& definitions);

object map_schema(const KeyTable& table, object& definitions, bool overrides = false) {
  object schema{{"type", "object"}, {"properties", object{}}, {"additionalProperties", false}};
  for (const auto& row : table.rows) {
    const auto usual = row.rules.need ? "" : join(row.value.current, ", ");
    // Draft 7 ignores what stands beside a $ref.
    object key{{"description",
                std::string(row.description) + (usual.empty() ? "" : " Default: " + usual + ".")},
               {"anyOf", array(1, value_schema(row, definitions))}};
    if (overrides)
      append(key, "anyOf", object{{"type", "null"}});
    else
      add_rules(row, schema);
    if (row.name.ends_with('*'))
      schema["patternProperties"] = object{{"^" + replace_all(row.name, "*", ""), key}};
    else
      schema["properties"].as_object()[row.name] = key;
  }
  return schema;
}

// Which keys a fault may have depends on its kind.
object fault_schema(object& definitions) {
  auto all = faults::all_kinds();
  auto schema = map_schema(fault_keys(all.front(), {}, {}), definitions);
  schema.erase("additionalProperties");
  for (auto& fault : all) {
    auto own = map_schema({.rows = faults::kind_of(fault).keys}, definitions);
    for (const auto& common : schema["properties"].as_object())
      own["properties"].as_object()[common.key()] = object{};
    auto is_kind = has("kind");
    is_kind["properties"] =
        object{{"kind", {{"type", "string"}, {"pattern", in_any_case(word(fault.kind()))}}}};
    append(schema, "allOf", object{{"if", is_kind}, {"then", own}});
  }
  return schema;
}

object item_schema(const KeyRow& row, object& definitions) {
  const auto& value = row.value;
  if (value.type == Type::fault) return defined("fault", fault_schema(definitions), definitions);
  if (value.type == Type::word) return defined(row.name, words_schema(row), definitions);
  if (value.type == Type::integer)
    return {{"allOf", array(1, reference("integer"))},
            {"minimum", value.least},
            {"maximum", value.most}};
  if (value.type != Type::map) return reference(word(value.type));
  const auto table = value.open();
  auto map = defined(row.name, map_schema(table, definitions, row.rules.overrides), definitions);
  if (table.shorthand.empty()) return map;
  return {{"anyOf", array{item_schema(*table.find(table.shorthand), definitions), map}}};
}

object value_schema(const KeyRow& row, object& definitions) {
  auto item = item_schema(row, definitions);
  object list{{"type", "array"}, {"items", item}};
  if (!row.rules.if_empty.empty()) list["minItems"] = 1;
  if (!row.rules.if_repeated.empty()) list["uniqueItems"] = true;
  if (row.value.count == Value::Count::one) return item;
  if (row.value.count == Value::Count::list) return list;
  if (row.value.count == Value::Count::one_or_list) return {{"anyOf", array{item, list}}};
  return {{"type", "object"},
          {"propertyNames", reference("dependencyName")},
          {"additionalProperties", item}};
}

// Short values stay on one line.
std::string laid_out(const boost::json::value& value, const std::string& indent) {
  auto text = boost::json::serialize(value);
  if (text.size() <= 80 || !value.is_structured()) return text;
  const auto inner = indent + "  ";
  std::vector<std::string> lines;
  if (const auto* members = value.if_object())
    for (const auto& [key, item] : *members)
      lines.push_back(inner + boost::json::serialize(key) + ": " + laid_out(item, inner));
  else
    for (const auto& item : value.as_array()) lines.push_back(inner + laid_out(item, inner));
  return fmt::format("{}\n{}\n{}{}", text.front(), join(lines, ",\n"), indent, text.back());
}

}  // namespace

std::string json_schema(std::string_view values_json) {
  auto schema = boost::json::parse(values_json).as_object();
  Loading unused;
  const auto table = file_keys(unused);
  const auto file = map_schema(table, schema["definitions"].as_object());
  schema.insert(file.begin(), file.end());
  for (const auto& row : table.rows)
    if (std::ranges::count(split(keys_beside_extends, ' '), row.name) == 0)
      append(schema, "allOf", not_both("extends", row.name));
  return laid_out(schema, "") + "\n";
}

}  // namespace squall::loader
