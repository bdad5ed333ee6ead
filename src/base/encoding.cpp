#include "base/encoding.h"

#include <iconv.h>
#include <utf8cpp/utf8.h>

#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace squall {
namespace {

constexpr std::string_view utf8_mark = "\uFEFF";

struct Converted {
  std::string text;
  std::size_t unread = 0;  // bytes left over, from the first invalid one
};

Converted convert(std::string_view bytes, const std::string& from, const std::string& to) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw UsageError("this system cannot convert {} to {}; save the file as UTF-8", from, to);
  // The worst cases are ASCII to UTF-32, and UTF-16 to three-byte UTF-8.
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
  if (bytes.starts_with({"\xFF\xFE\0\0", 4})) return "UTF-32LE";
  if (bytes.starts_with({"\0\0\xFE\xFF", 4})) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  return bytes.starts_with("\xFE\xFF") ? "UTF-16BE" : "UTF-8";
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

std::size_t first_invalid_byte(std::string_view text) { return utf8::find_invalid(text); }

void refuse_nul_bytes(std::string_view text, std::string_view subject) {
  if (text.find('\0') != npos)
    throw UsageError(
        "{} holds a NUL byte, as UTF-16 without a byte order mark does; save it as UTF-8", subject);
}

std::string_view first_utf8_line(std::string_view line) {
  if (const auto encoding = encoding_of(line); encoding != "UTF-8")
    throw UsageError("it was saved as {0}; convert it with `iconv -f {0} -t UTF-8`", encoding);
  refuse_nul_bytes(line, "it");
  return line.substr(line.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

std::string with_plain_spaces(std::string_view text) {
  std::string result(text);
  for (const auto* space : {"\u00A0", "\u2009", "\u202F", "\u3000"})
    result = replace_all(result, space, " ");
  return result;
}

}  // namespace squall
