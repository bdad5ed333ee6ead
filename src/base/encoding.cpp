#include "base/encoding.h"

#include <utf8cpp/utf8.h>

#include <iterator>

#include "base/error.h"
#include "base/text.h"

namespace squall {
namespace {

constexpr std::string_view utf8_mark = "\uFEFF";

// iconv is not used, because it loads its converters from the machine's own C library.
struct CodeUnits {
  explicit CodeUnits(std::string_view encoding)
      : size(encoding.starts_with("UTF-16") ? 2 : 4), is_big_endian(encoding.ends_with("BE")) {}

  std::size_t shift_of(std::size_t byte) const {
    return 8 * (is_big_endian ? size - 1 - byte : byte);
  }

  // Leaves out the bytes of a last unit that is not whole.
  std::u32string read(std::string_view bytes) const {
    std::u32string units(bytes.size() / size, U'\0');
    for (std::size_t i = 0; i < units.size() * size; ++i)
      units[i / size] |= char32_t{static_cast<unsigned char>(bytes[i])} << shift_of(i % size);
    return units;
  }

  std::string write(std::u32string_view units) const {
    std::string bytes(units.size() * size, '\0');
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<char>(units[i / size] >> shift_of(i % size));
    return bytes;
  }

  std::size_t size;
  bool is_big_endian;
};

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
  const CodeUnits form(encoding);
  const auto units = form.read(bytes);
  std::string text;
  try {
    if (form.size == 2)
      utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
    else
      utf8::utf32to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    return text + '\xFF';
  }
  if (bytes.size() % form.size != 0) text += '\xFF';
  return text;
}

std::string from_utf8(std::string_view text, const std::string& encoding) {
  if (encoding == "UTF-8") return std::string(text);
  text = text.substr(0, first_invalid_byte(text));
  const CodeUnits form(encoding);
  std::u32string units;
  if (form.size == 2)
    utf8::utf8to16(text.begin(), text.end(), std::back_inserter(units));
  else
    utf8::utf8to32(text.begin(), text.end(), std::back_inserter(units));
  return form.write(units);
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
