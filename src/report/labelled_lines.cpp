#include "report/labelled_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace squall::report {
namespace {

constexpr std::size_t narrowest_text = 24;

// Each includes the gap to the next column.
std::vector<std::size_t> widths_of(const std::vector<Pieces>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters(row[i].text) + 2);
  }
  return widths;
}

}  // namespace

TextStyle ink_of(judge::Status status) {
  using judge::Status;
  if (status == Status::open) return text_styles::bold_red;
  return status == Status::passed || status == Status::fixed ? text_styles::bold_green
                                                             : text_styles::bold_yellow;
}

Pieces heading(const std::vector<std::string>& titles) {
  Pieces row(titles.begin(), titles.end());
  for (auto& cell : row) cell.ink = text_styles::faint;
  return row;
}

void LabelledLines::verbatim(std::string_view label, const std::vector<std::string>& lines,
                             TextStyle ink) {
  for (const auto& line : lines) {
    begin(std::exchange(label, ""), margin);
    put(printable(line), ink);
    text_ += '\n';
  }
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
  const auto widths = widths_of(rows);
  for (const auto& row : rows) {
    begin(std::exchange(label, ""), indent);
    put_cells(row, widths);
    flow({row.back()});
  }
}

void LabelledLines::wide_table(const std::vector<Pieces>& rows, std::size_t room) {
  const auto widths = widths_of(rows);
  const auto needed = std::accumulate(widths.begin(), widths.end() - 1, room);
  if (style_.width == 0 || std::cmp_less_equal(needed, style_.width)) return table("", rows, 0);
  for (const auto& row : rows) {
    begin("", 0);
    put_cells(row, widths);
    end_line();
    if (&row != rows.data()) prose("", {row.back()}, 2);
  }
}

void LabelledLines::hanging(std::string_view text, std::size_t indent) {
  begin("", indent);
  flow({text}, indent + 2);
}

// All but the last, each padded to its column's width.
void LabelledLines::put_cells(const Pieces& row, const std::vector<std::size_t>& widths) {
  for (std::size_t i = 0; i + 1 < row.size(); ++i) {
    put(row[i].text, row[i].ink);
    put(std::string(widths[i] - characters(row[i].text), ' '));
  }
}

void LabelledLines::put(std::string_view text, TextStyle ink) {
  const bool painted = style_.colour && !ink.empty() && !text.empty();
  text_ += painted ? fmt::format("\x1b[{}m{}\x1b[0m", ink, text) : std::string(text);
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

// Ends the line. Words that do not fit go on from column `hang`, by default the one where the first
// began.
void LabelledLines::flow(const Pieces& pieces, std::optional<std::size_t> hang) {
  const auto width = static_cast<std::size_t>(std::max(style_.width, 0));
  if (!hang) hang = column_ + narrowest_text <= width ? column_ : margin + 2;
  for (const auto& piece : pieces) {
    std::string line;
    for (const auto next : split(piece.text, ' ')) {
      const auto used = column_ + characters(line);
      if (width > 0 && used > *hang && used + characters(next) > width) {
        put(trim(line), piece.ink);
        end_line();
        begin("", *hang);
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
