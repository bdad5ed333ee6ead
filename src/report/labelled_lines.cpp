#include "report/labelled_lines.h"

#include <fmt/core.h>

#include <algorithm>

namespace squall::report {
namespace {

constexpr std::size_t narrowest_text = 24;

}  // namespace

TextStyle ink_of(judge::Status status) {
  using judge::Status;
  if (status == Status::open) return text_styles::bold_red;
  return status == Status::passed || status == Status::fixed ? text_styles::bold_green
                                                             : text_styles::bold_yellow;
}

std::string paint(std::string_view text, TextStyle ink, const Style& style) {
  if (!style.colour || ink.empty() || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", ink, text);
}

void LabelledLines::verbatim(std::string_view label, const Piece& piece) {
  begin(label, margin);
  put(piece.text, piece.ink);
  text_ += '\n';
}

void LabelledLines::code(std::string_view line, std::size_t indent) {
  begin("", indent);
  put(printable(line));
  end_line();
}

void LabelledLines::prose(std::string_view label, const Pieces& pieces, std::size_t indent) {
  begin(label, indent);
  flow(pieces);
}

void LabelledLines::table(std::string_view label, const std::vector<Pieces>& rows,
                          std::size_t indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters(row[i].text));
  }
  for (const auto& row : rows) {
    begin(&row == rows.data() ? label : "", indent);
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      put(row[i].text, row[i].ink);
      put(std::string(widths[i] - characters(row[i].text) + 2, ' '));
    }
    flow({row.back()});
  }
}

void LabelledLines::put(std::string_view text, TextStyle ink) {
  text_ += paint(text, ink, style_);
  column_ += characters(text);
}

void LabelledLines::begin(std::string_view label, std::size_t indent) {
  column_ = 0;
  if (!label.empty()) put(fmt::format("  {}", label), text_styles::faint);
  put(std::string(indent - std::min(indent, column_), ' '));
}

void LabelledLines::end_line() {
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
}

// Ends the line. Words that do not fit go on from the column where the first began.
void LabelledLines::flow(const Pieces& pieces) {
  const auto width = static_cast<std::size_t>(std::max(style_.width, 0));
  const auto hang = column_ + narrowest_text <= width ? column_ : margin + 2;
  for (const auto& piece : pieces) {
    std::string line;
    for (const auto next : split(piece.text, ' ')) {
      const auto used = column_ + characters(line);
      if (width > 0 && used > hang && used + characters(next) > width) {
        put(trim(line), piece.ink);
        end_line();
        begin("", hang);
        line.clear();
      }
      line.append(next).append(" ");
    }
    line.pop_back();
    put(line, piece.ink);
    put(" ");
  }
  end_line();
}

}  // namespace squall::report
