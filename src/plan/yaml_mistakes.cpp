#include "plan/yaml_mistakes.h"

#include <fmt/core.h>

#include "base/text.h"
#include "plan/lookalikes.h"

namespace squall::plan::yaml {
namespace {

std::string_view cure_for(std::string_view complaint, std::string_view line) {
  if (complaint.starts_with("invalid unicode")) return "write the character itself";
  if (contains(complaint, "escape") || contains(complaint, "hex"))
    return "use single quotes to keep backslashes as they are";
  if (contains(complaint, "anchor") || contains(complaint, "alias"))
    return "define &name before *name, or put text that starts with * in quotes";
  if (contains(complaint, "EOF")) return "close the quote";
  if (contains(complaint, "flow"))
    return contains(line, "${") || contains(line, "{{")
               ? "inside brackets, put a value that holds ${...} or {{task}} in quotes"
               : "check the brackets and commas, here and above";
  return "check the indentation, and put a value that holds \": \" in quotes";
}

}  // namespace

void refuse_tab(const Place& place) {
  const auto line = place.line_text();
  const auto tab = line.find('\t');
  if (tab < line.find_first_not_of(" \t"))
    fail({place.source, static_cast<std::size_t>(line.data() - place.source->text.data()) + tab},
         "YAML does not allow a tab as indentation", "indent with spaces");
}

void refuse_open_quote(const Place& place) {
  const std::string_view text = place.source->text;
  auto open = place.offset;
  while (open < text.size() && (text[open] == '&' || text[open] == '!'))
    open = text.find_first_not_of(" \t\n", text.find_first_of(" \t\n", open));
  if (open >= text.size() || (text[open] != '"' && text[open] != '\'')) return;
  const char quote = text[open];
  for (auto i = open + 1; i < text.size(); ++i) {
    if (quote == '"' ? text[i] == '\\' : text.substr(i).starts_with("''")) {
      ++i;
    } else if (text[i] == quote) {
      const bool ends_value = i + 1 == text.size() || contains(" \t\n,:]}", text.substr(i + 1, 1));
      if (ends_value || !contains(text.substr(open, i - open), "\n")) return;
      break;
    }
  }
  fail({place.source, open}, "this quote is never closed",
       fmt::format("add the closing {}", quote));
}

void refuse_bare_key(const Node& key) {
  const std::string_view text = key.place.source->text;
  if (key.quoted || !text.substr(key.place.offset).starts_with(key.text)) return;
  if (trim(text.substr(key.place.offset + key.text.size())).starts_with(':')) return;
  const auto comma = text.find_last_not_of(" \t\n", key.place.offset - 1);
  if (contains(key.text, ":"))
    fail(key.place, "inside braces this is a key with no value",
         "put a space after the colon, or the whole value in quotes");
  if (comma == npos || text[comma] != ',') return;
  if (comma + 1 == key.place.offset && is_digit(text[comma - 1]) && is_digit(text[comma + 1]))
    refuse_comma_in_number({key.place.source, comma});
  fail({key.place.source, comma},
       "inside braces a comma ends the value, and no key follows this one",
       "put the whole value in quotes, or add the next key's colon");
}

void explain_syntax(std::string_view message, const Place& place,
                    const std::optional<Place>& last_key) {
  blame_lookalike(last_key.value_or(Place{place.source, 0}), place);
  if (!contains(message, "flow")) refuse_tab(place);
  // YAML allows it, and every question ends in one; yaml-cpp does not.
  if (place.source->text[place.offset] == '?')
    fail(place, "inside brackets or braces, a value that holds ? needs quotes",
         "put them around it");
  if (last_key) {
    const std::string_view text = place.source->text;
    const auto value = text.find_first_not_of(": ", text.find(": ", last_key->offset));
    if (value < place.offset) refuse_open_quote({place.source, value});
  }
  // After a colon yaml-cpp quotes the file, which may hold a secret.
  const auto complaint = message.substr(0, message.find(':'));
  fail(place, fmt::format("this is not valid YAML: {}", complaint),
       cure_for(complaint, place.line_text()));
}

}  // namespace squall::plan::yaml
