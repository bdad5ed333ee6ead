#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace squall::report {

// HTML, SVG or XML. It comes from markup(), whose pattern is a literal and whose arguments are
// escaped unless they are Markup already, so forgetting to escape is not possible.
struct Markup {
  std::string text;

  bool empty() const { return text.empty(); }
  Markup& operator+=(const Markup& more) {
    text += more.text;
    return *this;
  }
};

// Safe between tags and in a quoted attribute; one line, of bounded length.
std::string escaped(std::string_view text);
std::string escaped(double number);
inline std::string escaped(const Markup& markup) { return markup.text; }
template <class Integer>
  requires std::is_integral_v<Integer>
std::string escaped(Integer number) {
  return std::to_string(number);
}

template <class>
using Escaped = std::string;

template <class... Arguments>
Markup markup(fmt::format_string<Escaped<Arguments>...> pattern, const Arguments&... arguments) {
  return {fmt::format(pattern, escaped(arguments)...)};
}

// For an element that keeps line breaks.
Markup lines_of(const std::vector<std::string>& lines);

}  // namespace squall::report
