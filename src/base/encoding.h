#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Text as editors and shells save it.
namespace squall {

// iconv's name for it: UTF-8, or else UTF-16 or UTF-32 with its byte order. Without a byte order
// mark, the first character must be ASCII.
std::string encoding_of(std::string_view bytes);

// As UTF-8, with the byte order mark and the line ends that it had. What is no character stays
// invalid, so that it can be reported at its place.
std::string to_utf8(std::string_view bytes);
// The way back, for adding to a file.
std::string from_utf8(std::string_view text, const std::string& encoding);

// As UTF-8 with LF line ends and no byte order mark.
std::string plain_text(std::string_view bytes);

// The offset of the first byte that is not UTF-8, or npos.
std::size_t first_invalid_byte(std::string_view text);

// For formats that are read a line at a time, as UTF-8 only: takes a byte order mark off the first
// line. Throws UsageError, with the cure, for another encoding.
std::string_view first_utf8_line(std::string_view line);

// Keyboards and word processors put a no-break space between a number and its unit.
std::string with_plain_spaces(std::string_view text);

}  // namespace squall
