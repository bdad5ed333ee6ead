#include "base/encoding.h"

#include <fmt/core.h>
#include <iconv.h>

#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace squall {
namespace {

constexpr std::string_view utf8_mark = "\uFEFF";

struct Converted {
  std::string text;
  std::size_t unread = 0;  // bytes, from the first that is no character
};

Converted convert(std::string_view bytes, const std::string& from, const std::string& to) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw UsageError(
        fmt::format("this system cannot convert {} to {}; save the file as UTF-8", from, to));
  // No character grows more than ASCII does in UTF-32.
  Converted result{std::string(bytes.size() * (from == "UTF-8" ? 4 : 2), '\0'), bytes.size()};
  char* in = const_cast<char*>(bytes.data());
  char* out = result.text.data();
  auto room = result.text.size();
  iconv(converter, &in, &result.unread, &out, &room);
  iconv_close(converter);
  result.text.resize(result.text.size() - room);
  return result;
}

}  // namespace

std::string encoding_of(std::string_view bytes) {
  const auto is_zero = [&](std::size_t at) { return at < bytes.size() && bytes[at] == 0; };
  if (bytes.size() < 2) return "UTF-8";
  if (bytes.starts_with("\xFF\xFE") || (!is_zero(0) && is_zero(1)))
    return is_zero(2) && is_zero(3) ? "UTF-32LE" : "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || (is_zero(0) && !is_zero(1))) return "UTF-16BE";
  return is_zero(0) && bytes.size() >= 4 && !is_zero(3) ? "UTF-32BE" : "UTF-8";
}

std::string to_utf8(std::string_view bytes) {
  const auto encoding = encoding_of(bytes);
  if (encoding == "UTF-8") return std::string(bytes);
  auto converted = convert(bytes, encoding, "UTF-8");
  if (converted.unread > 0) converted.text += '\xFF';
  return std::move(converted.text);
}

std::string from_utf8(std::string_view text, const std::string& encoding) {
  return encoding == "UTF-8" ? std::string(text) : convert(text, "UTF-8", encoding).text;
}

std::string plain_text(std::string_view bytes) {
  const auto whole = to_utf8(bytes);
  std::string_view text = whole;
  while (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

std::size_t first_invalid_byte(std::string_view text) {
  return is_utf8(text) ? npos : text.size() - convert(text, "UTF-8", "UTF-16LE").unread;
}

std::string_view first_utf8_line(std::string_view line) {
  if (const auto encoding = encoding_of(line); encoding != "UTF-8")
    throw UsageError(
        fmt::format("it was saved as {0}; convert it with `iconv -f {0} -t UTF-8`", encoding));
  return line.substr(line.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

std::string with_plain_spaces(std::string_view text) {
  std::string result(text);
  for (const auto* space : {"\u00A0", "\u2009", "\u202F", "\u3000"})
    result = replace_all(result, space, " ");
  return result;
}

}  // namespace squall
