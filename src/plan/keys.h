#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/words.h"
#include "plan/values.h"

// Each map in the experiment file has a table of its keys. Reading, fingerprints, the JSON Schema
// and writing a fault back all go by these tables. A table refers to the struct that it fills, and
// must not outlive it. A key's default is the value that the struct starts with.
namespace squall::plan {

// The words name the types' definitions in schemas/values.json.
// clang-format off
enum class Type { any, text, name, token, variable, boolean, integer, duration, size, bandwidth,
                  rate, percent, number, address, url, pointer, pattern, command, env, headers, payload,
                  word, map, fault };
// clang-format on
constexpr std::string_view words(Type) {
  return "any text name token variable boolean integer duration size bandwidth rate percent "
         "number address url pointer pattern command env headers payload word map fault";
}

struct KeyTable;

// What a key holds, and where that is stored.
struct Value {
  enum class Count { one, one_or_list, list, by_name };
  Type type = Type::any;
  Count count = Count::one;
  // Stores one item. A map that has no `read` is read through its table.
  std::function<void(const yaml::Node&, Values&)> read;
  std::function<KeyTable()> open;    // of a map: makes its struct, and gives the table for that
  std::vector<std::string> current;  // the stored items as the file would have them
  Words words;
  int least = 0;
  int most = std::numeric_limits<int>::max();
};

// A key's rules are checked when its turn comes, so they can depend on the keys before it. Where
// one names several keys, spaces separate them.
struct KeyRules {
  struct Need {
    std::string hint;
    std::string_view unless;  // keys that can stand in its place
    // Nor is it needed where that other key has one of these words.
    std::string_view unless_key;
    std::vector<std::string_view> has_word;
  };
  struct OnlyIf {
    std::function<bool()> holds;
    std::string message, hint;
  };
  struct Excludes {
    std::string_view keys, message, hint;  // `{}` in the message is the excluded key
  };
  std::optional<Need> need;
  OnlyIf only_if;
  Excludes excludes;
  std::string_view if_empty, if_repeated;  // where set, such a list is refused with this hint
  bool no_variables = false;
  bool overrides = false;  // of a map: it changes another map, so any of its keys may be null
  bool skip = false;       // the command has no use for it, so its variables need not be set
};
KeyRules required(std::string hint = {}, std::string_view unless = {});
KeyRules only_if(std::function<bool()> holds, std::string message, std::string hint);
inline KeyRules skipped_if(bool skip) { return {.skip = skip}; }

struct KeyRow {
  std::string_view name;  // `*` matches any text
  Value value;
  std::string_view description;
  KeyRules rules;
};

struct KeyTable {
  std::string what;  // for messages: "an experiment"
  std::vector<KeyRow> rows;
  std::function<void(const yaml::Map&)> finish;  // once all keys are read
  std::string_view shorthand;                    // the key whose value may stand for the whole map

  const KeyRow* find(std::string_view name) const;
  // Fails unless the node is a map with these keys only.
  yaml::Map checked(const yaml::Node& node) const;
  void read(const yaml::Node& node, Values& values) const;
};

template <class Enum>
using Meanings = std::map<Enum, std::string_view>;

// The values that rows are made of: `as::duration(fault.delay)`.
namespace as {

std::string written(Duration duration);  // to the millisecond

template <class Stored>
std::vector<std::string> items_of(const Stored& stored) {
  std::vector<std::string> items;
  if constexpr (std::is_same_v<Stored, std::string>) {
    if (!stored.empty()) items = {stored};
  } else if constexpr (std::is_same_v<Stored, bool>) {
    items = {stored ? "true" : "false"};
  } else if constexpr (std::is_integral_v<Stored>) {
    items = {std::to_string(stored)};
  } else if constexpr (std::is_same_v<Stored, Duration>) {
    items = {written(stored)};
  } else if constexpr (std::is_enum_v<Stored>) {
    items = {std::string(squall::word(stored))};
  } else if constexpr (requires { stored.has_value(); }) {
    if (stored) items = items_of(*stored);
  } else if constexpr (requires { stored.begin(); }) {
    for (const auto& one : stored)
      for (auto& item : items_of(one)) items.push_back(std::move(item));
  }
  return items;
}

// Stores what `read(values, node)` gives. A vector of such items takes one or a list of them, in
// place of its default items.
template <class Stored, class Read>
Value value(Type type, Stored& stored, Read read) {
  using Item = std::invoke_result_t<Read, Values&, const yaml::Node&>;
  Value result{.type = type, .current = items_of(stored)};
  if constexpr (std::is_same_v<Stored, std::vector<Item>>) {
    result.count = Value::Count::one_or_list;
    result.read = [&stored, read = std::move(read), first = true](const yaml::Node& node,
                                                                  Values& values) mutable {
      if (std::exchange(first, false)) stored.clear();
      stored.push_back(read(values, node));
    };
  } else {
    result.read = [&stored, read = std::move(read)](const yaml::Node& node, Values& values) {
      stored = std::invoke(read, values, node);
    };
  }
  return result;
}

template <Type type, auto read>
constexpr auto plain = [](auto& stored) { return value(type, stored, read); };
inline constexpr auto boolean = plain<Type::boolean, &Values::boolean>;
inline constexpr auto duration = plain<Type::duration, &Values::duration>;
inline constexpr auto positive_duration = plain<Type::duration, &Values::positive_duration>;
inline constexpr auto bandwidth = plain<Type::bandwidth, &Values::bandwidth>;
inline constexpr auto path = plain<Type::text, &Values::path>;
inline constexpr auto pointer = plain<Type::pointer, &Values::json_pointer>;
inline constexpr auto command = plain<Type::command, &Values::command>;
inline constexpr auto env = plain<Type::env, &Values::env>;
inline constexpr auto headers = plain<Type::headers, &Values::headers>;

Value integer(auto& stored, int least, int most = std::numeric_limits<int>::max()) {
  auto result = value(Type::integer, stored, [=](Values& values, const yaml::Node& node) {
    return values.integer(node, least, most);
  });
  result.least = least;
  result.most = most;
  return result;
}

Value size(std::optional<std::size_t>& stored, std::size_t least);
Value map(std::function<KeyTable()> open, Value::Count count = Value::Count::one);

// One of the enum's words that have a meaning. `what` is for messages: "mode".
template <class Enum>
Value word(auto& stored, std::string_view what, const Meanings<Enum>& meanings) {
  Words words;
  for (const auto& [each, meaning] : meanings) words.emplace_back(squall::word(each), meaning);
  auto result = value(Type::word, stored, [=](Values& values, const yaml::Node& node) {
    return *from_word<Enum>(values.choice(node, what, words));
  });
  result.words = std::move(words);
  return result;
}

}  // namespace as
}  // namespace squall::plan
