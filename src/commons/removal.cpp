#include "commons/removal.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "commons/json.h"
#include "ledger/rows.h"
#include "ledger/schema.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

// Output is stored a line at a time, so each line of the text is searched for separately.
std::vector<std::string> lines_to_remove(const std::string& text) {
  std::vector<std::string> lines;
  for (const auto line : split(text, '\n'))
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  const auto too_short = [](const auto& line) { return line.size() < limits::removed_least_bytes; };
  if (lines.empty() || std::ranges::any_of(lines, too_short))
    throw Refused(400, fmt::format("each line of \"text\" needs at least {} characters",
                                   limits::removed_least_bytes));
  // Longest first, since one line may contain another.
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
        "kind",     "verdict", "status",    "expect",      "severity", "group",
        "key",      "token",   "state",     "fingerprint", "findings", "variant",
        "unjudged", "accepts", "variables", "from",        "to"};
    static const std::set<std::string_view> names{"run",  "runs",     "fixes_run", "experiment",
                                                  "name", "operator", "file",      "other_files"};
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

// A table of the ledger with JSON in it. `plain` are the columns that repeat text from the JSON.
struct LedgerTable {
  std::string_view name;
  std::string_view owner;  // the id of the run or acceptance
  std::string_view json;
  std::vector<std::string> plain;
};

class Removal {
 public:
  // If `within` is given, only the runs and acceptances that it also holds are changed.
  Removal(const ProjectReader& reader, Eraser eraser, Entry mark,
          const ProjectReader* within = nullptr)
      : reader_(reader), within_(within), eraser_(std::move(eraser)), mark_(std::move(mark)) {}

  const Removed& removed() const { return removed_; }

  // A few entries at a time, so that nobody waits long for the database.
  void from_entries() {
    for (Number done = 0;;) {
      const auto texts = reader_.texts_after(done);
      if (texts.empty()) break;
      std::vector<Number> suspects;
      for (const auto& text : texts) {
        ++done;
        if (done != removed_.entry && eraser_.may_be_in(text)) suspects.push_back(done);
      }
      if (suspects.empty()) continue;
      write([&](ProjectWriter& writer) {
        for (const auto number : suspects) from_entry(writer, number);
      });
    }
    write([&](ProjectWriter& writer) { from_summaries(writer); });
  }

  // `owns_every_row` is for the intake project, which owns even the rows it has not taken in yet.
  void from_ledger(bool owns_every_row) {
    if (reader_.database.version(ledger::ledger_schema) == 0) return;
    for (const auto& table :
         {LedgerTable{"runs", "id", "result", {"run_by", "agent_commit", "history"}},
          LedgerTable{"outcomes", "run", "detail"}, LedgerTable{"acceptances", "id", "detail"}}) {
      const auto columns = fmt::format("{}, {}", table.owner, table.json);
      ledger::read_pages(reader_.database, table.name, columns, [&](const auto& rows) {
        for (const auto& row : rows)
          if (eraser_.may_be_in(row[1]) && (owns_every_row || holds(reader_, row[0])))
            write([&](ProjectWriter& writer) { from_row(writer, table, row.back()); });
      });
    }
  }

 private:
  static bool holds(const ProjectReader& reader, const std::string& id) {
    const auto slug = report::slug(id);
    return reader.last_in(topic::run(slug)) || reader.last_in(topic::acceptance(slug));
  }

  void write(const std::function<void(ProjectWriter&)>& work) const {
    write_to(reader_.database, reader_.project.name, work);
  }

  std::string mark_text(const ProjectWriter& writer) const {
    return fmt::format("[removed by entry {}]",
                       removed_.entry != 0 ? removed_.entry : writer.project.entries + 1);
  }

  // The removal's own entry is appended in the first transaction that erases something.
  Eraser::Found erase(ProjectWriter& writer, bj::value& value) {
    Eraser::Found found;
    eraser_.erase(value, mark_text(writer), found);
    if (found.erased && removed_.entry == 0) removed_.entry = writer.append(mark_);
    return found;
  }

  void from_entry(ProjectWriter& writer, Number number) {
    const auto before = *writer.whole(number);
    const auto& id = before.result ? before.run : before.key;
    if (within_ != nullptr && (id.empty() || !holds(*within_, id))) return;
    bj::value value = entry_json(before);
    const auto found = erase(writer, value);
    if (found.kept) ++removed_.kept;
    if (!found.erased) return;
    auto entry = entry_from(value);
    entry.removals.push_back(removed_.entry);
    writer.rewrite(entry);
    ++removed_.entries;
  }

  void from_summaries(ProjectWriter& writer) {
    for (const auto& summary : writer.summaries()) {
      if (within_ != nullptr &&
          (removed_.entry == 0 || !within_->summary(report::slug(summary.name))))
        continue;
      auto value = json::parse(summary_text(summary));
      if (erase(writer, value).erased)
        writer.summary_of(summary.name) = summary_from(bj::serialize(value));
    }
  }

  void from_row(ProjectWriter& writer, const LedgerTable& table, const std::string& ordinal) {
    const auto read = [&](std::string_view column) {
      const auto statement =
          fmt::format("SELECT {} FROM {} WHERE ordinal = $1", column, table.name);
      const auto rows = writer.database.query(statement, {ordinal});
      // An unfinished run may have been replaced since its page was read.
      return rows.empty() ? "null" : rows[0][0];
    };
    const auto store = [&](std::string_view column, const std::string& text) {
      writer.database.query(
          fmt::format("UPDATE {} SET {} = $2 WHERE ordinal = $1", table.name, column),
          {ordinal, text});
    };
    auto value = json::parse(read(table.json));
    if (!erase(writer, value).erased) return;
    store(table.json, bj::serialize(value));
    for (const auto& column : table.plain)
      store(column, eraser_.erased(read(column), mark_text(writer)));
  }

  const ProjectReader& reader_;
  const ProjectReader* within_;
  Eraser eraser_;
  Entry mark_;
  Removed removed_;
};

}  // namespace

Removed remove_text(const ProjectReader& reader, const std::string& intake_project,
                    const Author& author, const std::string& text, const std::string& reason) {
  const Eraser eraser(text);
  const Entry mark{
      .kind = Entry::Kind::removal, .author = author, .text = eraser.erased(reason, "[removed]")};
  const bool takes_in = reader.project.name == intake_project;
  Removal removal(reader, eraser, mark);
  // The ledger first, so that no row is taken in after the entries have been searched.
  removal.from_ledger(takes_in);
  removal.from_entries();
  if (const auto intake = takes_in ? std::nullopt : find_project(reader.database, intake_project))
    Removal({reader.database, *intake}, eraser, mark, &reader).from_entries();
  reader.database.purge_deleted();
  const auto removed = removal.removed();
  if (removed.entry != 0) return removed;
  throw Refused(422, removed.kept > 0
                         ? "that text is only in names and ids, which cannot be removed"
                         : "the project does not hold that text. It must match exactly, as the "
                           "JSON has it once decoded");
}

}  // namespace squall::commons
