#include "report/markup.h"

#include <cmath>

#include "base/limits.h"
#include "base/text.h"

namespace squall::report {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(shorten(text, limits::report_text_bytes))) {
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += c;
    }
  }
  return result;
}

std::string escaped(double number) { return fmt::format("{}", std::round(number * 100) / 100); }

Markup lines_of(const std::vector<std::string>& lines) {
  Markup result;
  for (const auto& line : lines) result += markup("{}\n", line);
  return result;
}

}  // namespace squall::report
