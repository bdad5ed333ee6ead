#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Decodes text files. A byte order mark (BOM) is the only sign of an encoding that is used: a file
// without one is read as UTF-8.
namespace squall {

// iconv's name for the encoding: UTF-8, UTF-16LE, UTF-16BE, UTF-32LE or UTF-32BE.
std::string encoding_of(std::string_view bytes);

// Converts to UTF-8, keeping the BOM and the line ends. Invalid input gives an invalid byte at the
// same position, so that an error can point to it.
std::string to_utf8(std::string_view bytes);
// The reverse, for writing to a file in the encoding that it already has.
std::string from_utf8(std::string_view text, const std::string& encoding);

// Converts to UTF-8 with LF line ends and no BOM.
std::string plain_text(std::string_view bytes);

// The offset of the first byte that is not UTF-8, or npos.
std::size_t first_invalid_byte(std::string_view text);

// Throws UsageError, which starts with `subject`, if decoded text holds a NUL byte. That is how
// UTF-16 without a BOM looks when it is read as UTF-8.
void refuse_nul_bytes(std::string_view text, std::string_view subject);

// For formats that are read a line at a time and must be UTF-8. Returns the first line without its
// BOM. Throws UsageError if the line is in another encoding.
std::string_view first_utf8_line(std::string_view line);

// Replaces no-break and other Unicode spaces, which some editors put between a number and its unit.
std::string with_plain_spaces(std::string_view text);

}  // namespace squall
