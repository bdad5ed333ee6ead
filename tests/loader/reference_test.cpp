#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/files.h"
#include "base/limits.h"
#include "loader/schema.h"
#include "loader/sections.h"

// The reference page and the published schema are held to the key tables.
namespace squall::loader {
namespace {

using testing::HasSubstr;

std::string source_file(const std::string& path) {
  return read_file(SQUALL_SOURCE_DIR "/" + path, limits::mib);
}

std::string in_backticks(std::string_view name) { return fmt::format("`{}`", name); }

// The part of the page under the third-level heading that names the kind.
std::string section_on(const Fault& fault) {
  std::string section;
  bool inside = false;
  const auto page = source_file("docs/experiment-file.md");
  for (const auto line : split(page, '\n')) {
    if (line.starts_with('#'))
      inside = line.starts_with("### ") && contains(line, in_backticks(word(fault.kind())));
    if (inside) section.append(line).append("\n");
  }
  return section;
}

// The names in the first column of a text's tables, each with its whole line.
std::map<std::string, std::string> table_rows(std::string_view text) {
  std::map<std::string, std::string> rows;
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with("| `")) continue;
    const auto parts = split(split(line, '|')[1], '`');
    for (std::size_t i = 1; i < parts.size(); i += 2) rows[std::string(parts[i])] += line;
  }
  return rows;
}

TEST(Reference, HasEachKindsKeysWordsAndDefaultsAndNoOthers) {
  for (auto& fault : faults::all_kinds()) {
    SCOPED_TRACE(word(fault.kind()));
    const auto section = section_on(fault);
    ASSERT_NE(section, "");
    auto listed = table_rows(section);
    for (const auto& [name, value, description, rules] : faults::kind_of(fault).keys) {
      EXPECT_THAT(listed[std::string(name)], HasSubstr(in_backticks(name)));
      if (!value.current.empty() && !rules.need) {
        EXPECT_THAT(listed[std::string(name)],
                    testing::EndsWith(in_backticks(value.current[0]) + " |"));
      }
      listed.erase(std::string(name));
      for (const auto& [spelling, meaning] : value.words) {
        EXPECT_THAT(section, HasSubstr(in_backticks(spelling)));
        listed.erase(std::string(spelling));
      }
    }
    EXPECT_THAT(listed, testing::IsEmpty());
  }
}

TEST(Reference, SaysWhereEachKindApplies) {
  std::string table;
  for (auto& fault : faults::all_kinds()) {
    std::vector<std::string> targets;
    if (faults::kind_of(fault).targets != faults::Definition::Targets::calls)
      targets.emplace_back("the task");
    for (const auto* protocol : protocols::Protocol::all()) {
      if (!faults::applies(fault, {.protocol = protocol})) continue;
      const bool stdio = faults::applies(fault, {.protocol = protocol, .command = Command{}});
      targets.push_back(in_backticks(protocol->name) +
                        (protocol->over_stdio && !stdio ? " (not over stdio)" : ""));
    }
    table += fmt::format("| `{}` | {} |\n", word(fault.kind()), join(targets, ", "));
  }
  EXPECT_TRUE(contains(source_file("docs/experiment-file.md"), "|---|\n" + table + "\n"))
      << "the table should read:\n"
      << table;
}

void expect_named(const KeyTable& table, const std::string& page) {
  for (const auto& row : table.rows) {
    EXPECT_TRUE(contains(page, in_backticks(replace_all(row.name, "*", "…")))) << row.name;
    for (const auto& [spelling, meaning] : row.value.words)
      EXPECT_TRUE(contains(page, in_backticks(spelling))) << spelling;
    if (row.value.open) expect_named(row.value.open(), page);
  }
}

TEST(Reference, NamesEveryKeyAndWord) {
  const auto page = source_file("docs/experiment-file.md");
  Loading unused;
  Fault any;
  expect_named(file_keys(unused), page);
  expect_named(fault_keys(any, {}, unused), page);
}

TEST(Schema, IsPublishedAsTheTablesGiveIt) {
  EXPECT_TRUE(json_schema(source_file("schemas/values.json")) ==
              source_file("schemas/experiment.schema.json"))
      << "run: squall schema > schemas/experiment.schema.json";
}

}  // namespace
}  // namespace squall::loader
