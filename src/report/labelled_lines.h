#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "report/terminal.h"

namespace squall::report {

// Parameters of the terminal's "select graphic rendition" sequence.
using TextStyle = std::string_view;
namespace text_styles {
inline constexpr TextStyle plain, bold = "1", faint = "2", red = "31", green = "32", yellow = "33";
inline constexpr TextStyle bold_red = "1;31", bold_green = "1;32", bold_yellow = "1;33";
}  // namespace text_styles

TextStyle ink_of(judge::Status status);

// Text that is safe to print: every piece is made through printable().
struct Piece {
  Piece(std::string_view raw, TextStyle with = text_styles::plain)
      : text(printable(raw)), ink(with) {}
  std::string text;
  TextStyle ink;
};
using Pieces = std::vector<Piece>;

// The header row of a table.
Pieces heading(const std::vector<std::string>& titles);

// Lines of the form "  label     text".
class LabelledLines {
 public:
  static constexpr std::size_t margin = 12;  // the column of labels

  explicit LabelledLines(const Style& style) : style_(style) {}
  const std::string& text() const { return text_; }
  const Style& style() const { return style_; }

  // Never wrapped: commands, or lines to copy. The label goes on the first.
  void verbatim(std::string_view label, const std::vector<std::string>& lines,
                TextStyle ink = text_styles::plain);
  // A line of code, never wrapped, and with no label.
  void code(std::string_view line, std::size_t indent);
  void prose(std::string_view label, const Pieces& pieces, std::size_t indent = margin);
  // Cells line up; the last of each row wraps beneath itself.
  void table(std::string_view label, const std::vector<Pieces>& rows, std::size_t indent = margin);
  // A table under a header row. With less than `room` left for them, last cells get their own
  // lines.
  void wide_table(const std::vector<Pieces>& rows, std::size_t room);
  // Prose whose later lines are indented further.
  void hanging(std::string_view text, std::size_t indent);
  void blank() { text_ += '\n'; }

 private:
  void put(std::string_view text, TextStyle ink = text_styles::plain);
  void begin(std::string_view label, std::size_t indent);
  void end_line();
  void put_cells(const Pieces& row, const std::vector<std::size_t>& widths);
  void flow(const Pieces& pieces, std::optional<std::size_t> hang = {});

  Style style_;
  std::string text_;
  std::size_t column_ = 0;
};

}  // namespace squall::report
