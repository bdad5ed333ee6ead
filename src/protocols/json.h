#pragma once

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <string>
#include <string_view>

// Lenient reading of JSON from other programs: what is missing or of another type reads as empty.
// Include this from .cpp files only.
namespace squall::protocols {

namespace bj = boost::json;

// Null where the text is not JSON. Whatever it gives can be serialized as JSON again.
bj::value parsed(std::string_view text, bool allow_invalid_utf8 = false);

inline const bj::value& at(const bj::value& value, std::string_view pointer) {
  static const bj::value nothing;
  bj::error_code error;
  const auto* found = value.find_pointer(pointer, error);
  return found == nullptr ? nothing : *found;
}

// A string, or a number as it is written.
inline std::string text_at(const bj::value& value, std::string_view pointer = "") {
  const auto& found = at(value, pointer);
  if (found.is_string()) return std::string(found.get_string());
  return found.is_number() ? bj::serialize(found) : "";
}

inline std::int64_t count_at(const bj::value& value, std::string_view pointer) {
  const auto* count = at(value, pointer).if_int64();
  return count == nullptr ? 0 : std::clamp<std::int64_t>(*count, 0, 100'000'000);
}

inline const bj::array& items_at(const bj::value& value, std::string_view pointer) {
  static const bj::array none;
  const auto* items = at(value, pointer).if_array();
  return items == nullptr ? none : *items;
}

// The value itself, made an empty one if it is of another type.
inline bj::object& as_object(bj::value& value) {
  return value.is_object() ? value.get_object() : value.emplace_object();
}
inline bj::array& as_array(bj::value& value) {
  return value.is_array() ? value.get_array() : value.emplace_array();
}
inline bj::string& as_string(bj::value& value) {
  return value.is_string() ? value.get_string() : value.emplace_string();
}

// Of an array, which gains one if it has none.
inline bj::object& first_object(bj::value& value) {
  auto& items = as_array(value);
  return as_object(items.empty() ? items.emplace_back(nullptr) : items.front());
}

}  // namespace squall::protocols
