#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace squall {

inline constexpr auto npos = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

constexpr bool equal_nocase(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i)
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  return true;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The whole text as a number, or nothing.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Reads exactly `digits` hexadecimal digits at the offset `at`.
std::optional<unsigned> hex_at(std::string_view text, std::size_t at, std::size_t digits);

bool contains_nocase(std::string_view text, std::string_view part);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// "1 call", "3 calls".
std::string counted(std::integral auto count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

// `*` in the pattern matches any text.
bool glob_matches(std::string_view pattern, std::string_view text);

bool is_utf8(std::string_view text);
// The number of characters in UTF-8 text.
std::size_t characters(std::string_view text);

// Valid UTF-8 on one line: invalid bytes, controls and direction overrides are spelled out
// ("\x1b"), so that the text cannot drive a terminal or break a document.
std::string printable(std::string_view text);

std::string without_colour(std::string_view text);

// At most `bytes` of the text, cut between characters.
std::string_view first_bytes(std::string_view text, std::size_t bytes);
// The same, with an ellipsis where it was cut.
std::string shorten(std::string_view text, std::size_t bytes);

// The candidate of which `word` is most likely a misspelling, if any is close enough.
std::optional<std::string> nearest_word(std::string_view word,
                                        const std::vector<std::string>& candidates);

// A hint for an error message: `did you mean "x"?` if there is such a candidate, else `otherwise`.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates,
                         std::string_view otherwise);

// Quotes the word, if it needs that, for use in a shell command.
std::string shell_quote(std::string_view word);

}  // namespace squall
