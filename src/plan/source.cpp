#include "plan/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/secret_syntax.h"
#include "base/secrets.h"
#include "base/text.h"

namespace squall::plan {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

std::size_t line_start(std::string_view text, std::size_t offset) {
  return text.substr(0, offset).rfind('\n') + 1;
}

// Whether the line is text that belongs to a secret-looking key on a line above.
bool continues_secret(const Place& place) {
  const auto line = place.line_text();
  const std::string_view text = place.source->text;
  const auto indent = line.find_first_not_of(" \t");
  for (auto start = line_start(text, place.offset); start > 0;) {
    const auto end = start - 1;
    start = line_start(text, end);
    const auto above = text.substr(start, end - start);
    if (above.find_first_not_of(" \t") >= indent) continue;
    const auto colon = above.find(':');
    if (colon == std::string_view::npos || !may_be_secret(trim(above.substr(0, colon))))
      return false;
    const auto value = trim(above.substr(colon + 1));
    return value.find_first_of("|>\"'") == 0 || !contains(line, ":");
  }
  return false;
}

// The line as it is shown, and how many characters of it come before the place.
std::pair<std::string, std::size_t> excerpt(const Place& place) {
  const auto line = place.line_text();
  const auto at = place.offset - line_start(place.source->text, place.offset);
  auto hidden = secret_bytes(line);
  if (continues_secret(place))
    for (auto i = line.find_first_not_of(" \t"); i < line.size(); ++i) hidden[i] = true;
  const auto piece = [&](std::size_t from, std::size_t to) {
    std::string shown;
    for (auto i = from; i < to; ++i) {
      if (!hidden[i])
        shown += line[i];
      else if (i == 0 || !hidden[i - 1])
        shown += "***";
    }
    return printable(shown);
  };
  auto from = at > limits::echoed_line_bytes ? at - limits::echoed_line_bytes / 2 : 0;
  while (from > 0 && continues_character(line[from])) --from;
  const auto before = (from > 0 ? "…" : "") + piece(from, at);
  return {before + shorten(piece(at, line.size()), limits::echoed_line_bytes), characters(before)};
}

// Editors leave tabs on blank and comment lines. YAML allows them; yaml-cpp does not.
void untab_empty_lines(std::string& text) {
  for (auto at = text.find("\n\t"); at != std::string::npos; at = text.find("\n\t", at + 1)) {
    const auto end = std::min(text.find_first_not_of(" \t", at + 1), text.size());
    if (end == text.size() || text[end] == '\n' || text[end] == '#')
      std::fill_n(&text[at + 1], end - at - 1, ' ');
  }
}

void check_characters(const std::shared_ptr<const Source>& source) {
  const std::string_view text = source->text;
  const auto invalid = first_invalid_byte(text);
  for (std::size_t i = 0; i < std::min(invalid, text.size()); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == 0)
      fail({source, i}, "the file holds a NUL byte, as UTF-16 without a byte order mark does",
           "save the file as UTF-8");
    if ((byte < 0x20 && byte != '\n' && byte != '\t') || byte == 0x7F)
      fail({source, i}, "the file holds a control character",
           "remove it, and save the file as UTF-8");
  }
  if (invalid != npos) fail({source, invalid}, "this is not UTF-8 text", "save the file as UTF-8");
}

}  // namespace

std::size_t Place::line() const {
  const auto before = std::string_view(source->text).substr(0, offset);
  return 1 + std::count(before.begin(), before.end(), '\n');
}

std::size_t Place::column() const {
  const auto start = line_start(source->text, offset);
  return 1 + characters(std::string_view(source->text).substr(start, offset - start));
}

std::string_view Place::line_text() const {
  const auto rest = std::string_view(source->text).substr(line_start(source->text, offset));
  return rest.substr(0, rest.find('\n'));
}

std::string pointing_at(const Place& place, std::string_view message, std::string_view hint) {
  const auto number = std::to_string(place.line());
  const auto [line, indent] = excerpt(place);
  return fmt::format("{}:{}:{}: {}\n{} | {}\n{} | {}^{}{}", printable(place.source->file), number,
                     place.column(), printable(message), number, line,
                     std::string(number.size(), ' '), std::string(indent, ' '),
                     hint.empty() ? "" : " ", printable(hint));
}

void fail(const Place& place, std::string_view message, std::string_view hint) {
  throw UsageError(pointing_at(place, message, hint));
}

std::string line_and_column(std::string_view text, std::size_t offset) {
  const Place place{std::make_shared<const Source>(Source{.text = std::string(text)}), offset};
  return fmt::format("{}:{}", place.line(), place.column());
}

std::shared_ptr<const Source> decode(std::string_view bytes, const std::string& file) {
  if (bytes.size() > limits::file_bytes)
    throw UsageError("{} is larger than {} MiB; is it the right file?", printable(file),
                     limits::file_bytes / limits::mib);
  auto text = plain_text(bytes);
  untab_empty_lines(text);
  auto source = std::make_shared<const Source>(Source{file, std::move(text)});
  check_characters(source);
  return source;
}

}  // namespace squall::plan
