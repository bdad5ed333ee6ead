#include "commons/removal.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "commons/json.h"

namespace squall::commons {
namespace {

// Output is stored a line at a time, so a leak of several lines is nowhere in one piece.
std::vector<std::string> lines_to_remove(const std::string& text) {
  std::vector<std::string> lines;
  for (const auto line : split(text, '\n'))
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  const auto too_short = [](const auto& line) { return line.size() < limits::removed_least_bytes; };
  if (lines.empty() || std::ranges::any_of(lines, too_short))
    throw Refused(400, fmt::format("each line of \"text\" needs at least {} characters",
                                   limits::removed_least_bytes));
  // A line may hold a shorter one.
  std::ranges::sort(lines, std::greater{}, &std::string::size);
  return lines;
}

class Eraser {
 public:
  explicit Eraser(const std::string& text) : lines_(lines_to_remove(text)) {
    for (const auto& line : lines_) {
      const auto quoted = bj::serialize(bj::string(line));
      in_json_.push_back(quoted.substr(1, quoted.size() - 2));
    }
  }

  bool may_be_in(std::string_view json) const {
    return std::ranges::any_of(in_json_, [&](const auto& line) { return contains(json, line); });
  }

  std::string erased(std::string text, const std::string& mark) const {
    for (const auto& line : lines_) text = replace_all(text, line, mark);
    return text;
  }

  struct Found {
    bool erased = false;
    bool kept = false;
  };

  void erase(bj::value& value, const std::string& mark, Found& found,
             std::string_view key = {}) const {
    static const std::set<std::string_view> fixed_words{
        "kind", "verdict", "status", "expect", "severity", "group", "key", "token", "state"};
    static const std::set<std::string_view> names{"run", "fixes_run", "experiment", "name",
                                                  "operator"};
    if (auto* object = value.if_object())
      for (auto& member : *object) erase(member.value(), mark, found, member.key());
    if (auto* array = value.if_array())
      for (auto& item : *array) erase(item, mark, found, key);
    if (!value.is_string() || fixed_words.contains(key)) return;
    const std::string before(value.get_string());
    const auto after = erased(before, mark);
    if (after == before) return;
    const bool dated = key == "at" || key == "started" || key == "until";
    if (dated && (ledger::parse_time(before) || ledger::parse_date(before))) return;
    (names.contains(key) ? found.kept : found.erased) = true;
    if (!names.contains(key)) value = after;
  }

 private:
  std::vector<std::string> lines_;
  std::vector<std::string> in_json_;
};

class Removal {
 public:
  Removal(const Author& author, const std::string& text, const std::string& reason)
      : eraser_(text), mark_{.kind = Entry::Kind::removal, .author = author} {
    mark_.text = eraser_.erased(reason, "[removed]");
  }

  // A few entries at a time, so that nobody waits long for the database.
  Removed from(const Shelf& shelf) {
    for (Number done = 0;;) {
      const auto texts = shelf.texts_after(done);
      if (texts.empty()) break;
      std::vector<Number> suspects;
      for (const auto& text : texts) {
        ++done;
        if (done != removed_.entry && eraser_.may_be_in(text)) suspects.push_back(done);
      }
      if (suspects.empty()) continue;
      write_to(shelf.database, shelf.project.name, [&](Writer& writer) {
        for (const auto number : suspects) from_entry(writer, number);
      });
    }
    write_to(shelf.database, shelf.project.name, [&](Writer& writer) { from_courses(writer); });
    return removed_;
  }

 private:
  // The mark is appended in the transaction that first needs it.
  Eraser::Found erase(Writer& writer, bj::value& value) {
    const auto number = removed_.entry != 0 ? removed_.entry : writer.project.entries + 1;
    Eraser::Found found;
    eraser_.erase(value, fmt::format("[removed by entry {}]", number), found);
    if (found.erased && removed_.entry == 0) removed_.entry = writer.append(mark_);
    return found;
  }

  void from_entry(Writer& writer, Number number) {
    bj::value value = entry_json(*writer.whole(number));
    const auto found = erase(writer, value);
    if (found.kept) ++removed_.kept;
    if (!found.erased) return;
    auto entry = entry_from(value);
    entry.removals.push_back(removed_.entry);
    writer.rewrite(entry);
    ++removed_.entries;
  }

  void from_courses(Writer& writer) {
    for (const auto& course : writer.courses()) {
      auto value = json::parse(course_text(course));
      if (erase(writer, value).erased)
        writer.course_of(course.name) = course_from(bj::serialize(value));
    }
  }

  Eraser eraser_;
  Entry mark_;
  Removed removed_;
};

}  // namespace

Removed remove_text(Database& database, const Project& project, const Author& author,
                    const std::string& text, const std::string& reason) {
  const auto removed = Removal(author, text, reason).from({database, project});
  if (removed.entry != 0) return removed;
  throw Refused(422, removed.kept > 0
                         ? "that text is only in names and ids, which cannot be removed"
                         : "the project does not hold that text. It must match exactly, as the "
                           "JSON has it once decoded");
}

}  // namespace squall::commons
