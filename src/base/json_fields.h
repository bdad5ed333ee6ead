#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "base/words.h"

// Converts structs to JSON and back. A struct lists its members once, beside its definition.
// Members whose key is their name go in BOOST_DESCRIBE_STRUCT(Thing, (), (name, size)), where a
// duration's key gains "_us", and the others in a function:
//   void fields(Thing& t, auto&& f) { f("took_ms", t.took); }
// A duration is whole milliseconds under a key that ends in "_ms", else microseconds. Reading
// skips unknown keys and leaves missing ones at their defaults, so a format can grow.
// A pointer to a table's row is written as the row's `name`, and read back with `Row::named`.
// Include this from .cpp files only.
namespace squall::json {

namespace bj = boost::json;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;
template <class T>
inline constexpr bool is_list = false;
template <class T>
inline constexpr bool is_list<std::vector<T>> = true;
template <class T>
inline constexpr bool is_list<std::set<T>> = true;
template <class T>
inline constexpr bool is_map = false;
template <class T>
inline constexpr bool is_map<std::map<std::string, T>> = true;

template <class Member>
std::string_view key_of(const auto& value) {
  if constexpr (std::is_convertible_v<decltype(value), std::optional<Duration>>) {
    static const auto key = std::string(Member::name) + "_us";
    return key;
  } else {
    return Member::name;
  }
}

template <class T, class... Members, template <class...> class List>
void each_described(T& value, const auto& visit, List<Members...> /*members*/) {
  (visit(key_of<Members>(value.*Members::pointer), value.*Members::pointer), ...);
}

// Calls `visit(key, member)` for each member that the struct lists, in either way.
template <class T>
void each_member(T& value, const auto& visit) {
  namespace describe = boost::describe;
  constexpr bool described = describe::has_describe_members<T>::value;
  if constexpr (described)
    each_described(value, visit, describe::describe_members < T,
                   describe::mod_public | describe::mod_inherited > {});
  if constexpr (!described || requires { fields(value, visit); }) fields(value, visit);
}

template <class T>
bj::value write(const T& value, std::string_view key = {}) {
  if constexpr (std::is_same_v<T, std::string>) {
    return bj::string(is_utf8(value) ? value : printable(value));
  } else if constexpr (std::is_same_v<T, Duration>) {
    return key.ends_with("_ms") ? std::chrono::round<std::chrono::milliseconds>(value).count()
                                : value.count();
  } else if constexpr (std::is_enum_v<T>) {
    return bj::string(word(value));
  } else if constexpr (std::is_pointer_v<T>) {
    return bj::string(value->name);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (is_optional<T>) {
    return value ? write(*value, key) : bj::value();
  } else if constexpr (is_list<T>) {
    bj::array items;
    for (const auto& item : value) items.push_back(write(item, key));
    return items;
  } else if constexpr (is_map<T>) {
    bj::object members;
    for (const auto& [name, member] : value) members[name] = write(member, key);
    return members;
  } else {
    bj::object object;
    each_member(const_cast<T&>(value), [&](std::string_view name, const auto& member) {
      object[name] = write(member, name);
    });
    return object;
  }
}

[[noreturn]] inline void wrong_type(std::string_view key) {
  throw UsageError("unexpected value for \"" + std::string(key) + "\"");
}

// Throws UsageError, naming the key, for a value of the wrong type.
template <class T>
void read(const bj::value& from, T& value, std::string_view key = {}) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (!from.is_string()) wrong_type(key);
    value = from.get_string();
  } else if constexpr (std::is_same_v<T, Duration>) {
    constexpr std::int64_t longest = std::int64_t{1} << 48;  // sums of these cannot overflow
    std::int64_t count = 0;
    read(from, count, key);
    if (count > longest || count < -longest) wrong_type(key);
    value = Duration(key.ends_with("_ms") ? count * 1000 : count);
  } else if constexpr (std::is_enum_v<T>) {
    const auto known = from.is_string() ? from_word<T>(from.get_string()) : std::nullopt;
    if (!known) wrong_type(key);
    value = *known;
  } else if constexpr (std::is_pointer_v<T>) {
    value = from.is_string() ? std::remove_pointer_t<T>::named(from.get_string()) : nullptr;
    if (value == nullptr) wrong_type(key);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (!from.is_bool()) wrong_type(key);
    value = from.get_bool();
  } else if constexpr (std::is_arithmetic_v<T>) {
    bj::error_code error;
    value = from.to_number<T>(error);
    if (error) wrong_type(key);
  } else if constexpr (is_optional<T>) {
    if (from.is_null())
      value.reset();
    else
      read(from, value.emplace(), key);
  } else if constexpr (is_list<T>) {
    if (!from.is_array()) wrong_type(key);
    value.clear();
    for (const auto& item : from.get_array()) {
      typename T::value_type one{};
      read(item, one, key);
      value.insert(value.end(), std::move(one));
    }
  } else if constexpr (is_map<T>) {
    if (!from.is_object()) wrong_type(key);
    value.clear();
    for (const auto& [name, member] : from.get_object()) read(member, value[name], key);
  } else {
    if (!from.is_object()) wrong_type(key);
    each_member(value, [&](std::string_view name, auto& member) {
      if (const auto* found = from.get_object().if_contains(name)) read(*found, member, name);
    });
  }
}

// Throws UsageError, in which `what` names the text.
inline bj::value parse(std::string_view text, std::string_view what = "it") {
  bj::error_code error;
  auto value = bj::parse(text, error);
  if (error) throw UsageError(std::string(what) + " is not JSON: " + error.message());
  return value;
}

std::string to_text(const auto& value) { return bj::serialize(write(value)); }

template <class T>
T from_text(std::string_view text, std::string_view what) {
  T value;
  read(parse(text, what), value, what);
  return value;
}

}  // namespace squall::json
