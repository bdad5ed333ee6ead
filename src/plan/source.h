#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace squall::plan {

// A file that people edit, as UTF-8 with LF line ends and no byte order mark.
struct Source {
  std::string file;
  std::string text;
};

struct Place {
  std::shared_ptr<const Source> source;
  std::size_t offset = 0;  // in bytes

  // Both count from 1; a column counts characters.
  std::size_t line() const;
  std::size_t column() const;
  std::string_view line_text() const;
};

// FILE:LINE:COLUMN and the message, the line with its secrets hidden, then a caret and the hint.
std::string pointing_at(const Place& place, std::string_view message, std::string_view hint);
// Throws that as a UsageError.
[[noreturn]] void fail(const Place& place, std::string_view message, std::string_view hint = {});

// "LINE:COLUMN", for text that must not be shown.
std::string line_and_column(std::string_view text, std::size_t offset);

// Throws UsageError for a file that is too large, or not text.
std::shared_ptr<const Source> decode(std::string_view bytes, const std::string& file);

}  // namespace squall::plan
