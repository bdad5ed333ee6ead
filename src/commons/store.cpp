#include "commons/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/map_to.h"
#include "commons/json.h"
#include "commons/passages.h"
#include "ledger/order.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

using std::to_string;

// `whole` is empty where `brief` has it all.
constexpr const char* whole_column = "CASE WHEN whole = '' THEN brief ELSE whole END";

// With a project's name, a source in `commons_intake`. Change it along with searched_text() or
// brief_of(), and every project is indexed again.
constexpr const char* index_source = "index-2/";

Number number_in(const std::string& text) { return parse_number<Number>(text).value_or(0); }

std::vector<Project> projects_in(const std::vector<Database::Row>& rows) {
  return map_to<Project>(rows, [](const auto& row) {
    return Project{row[0], row[1] == "public", number_in(row[2]), number_in(row[3])};
  });
}

std::vector<Entry> entries_in(const std::vector<Database::Row>& rows) {
  return map_to<Entry>(rows, [](const auto& row) { return entry_from(json::parse(row[0])); });
}

std::optional<Entry> one_entry(const ProjectReader& reader, std::string_view column,
                               Number number) {
  const auto rows = reader.database.query(
      fmt::format("SELECT {} FROM commons_entries WHERE project = $1 AND number = $2", column),
      {reader.project.name, to_string(number)});
  if (rows.empty()) return std::nullopt;
  return entry_from(json::parse(rows[0][0]));
}

std::optional<Number> neighbour(const ProjectReader& reader, const std::string& topic, Number from,
                                std::string_view side) {
  const auto rows = reader.database.query(
      fmt::format("SELECT number FROM commons_topics WHERE project = $1 AND topic = $2 AND {} "
                  "LIMIT 1",
                  side),
      {reader.project.name, topic, to_string(from)});
  return rows.empty() ? std::nullopt : std::optional(number_in(rows[0][0]));
}

Database::Row row_of(const std::string& project, const Entry& entry) {
  return {project, to_string(entry.number), searched_text(entry),
          bj::serialize(entry_json(brief_of(entry))),
          entry.result ? bj::serialize(entry_json(entry)) : ""};
}

// The passes that may have fixed a failure which is published after them.
std::vector<ledger::Outcome> passes_after(const ProjectReader& reader,
                                          const ledger::Outcome& failure) {
  std::vector<ledger::Outcome> passes;
  std::set<std::string> seen;
  const auto topic = topic::runs_of(report::slug(failure.experiment));
  Number before = no_number;
  for (std::size_t read = 0; read < limits::reread_runs; read += limits::listed_entries) {
    const auto briefs = reader.list(topic, limits::listed_entries, before);
    if (briefs.empty()) break;
    before = briefs.back().number;
    for (const auto& brief : briefs) {
      if (!seen.insert(brief.run).second ||
          ledger::settled_at(*brief.result) < ledger::settled_at(failure))
        continue;
      for (auto& outcome : ledger::outcomes_of(*reader.whole(brief.number)->result))
        if (outcome.has_passed() && outcome.seed == failure.seed &&
            ledger::version_of(failure).is_of(outcome))
          passes.push_back(std::move(outcome));
    }
  }
  return passes;
}

}  // namespace

std::vector<Project> all_projects(Database& database) {
  return projects_in(
      database.query("SELECT name, visibility, entries, runs FROM commons_projects ORDER BY name"));
}

std::optional<Project> find_project(Database& database, const std::string& name) {
  const auto found = projects_in(database.query(
      "SELECT name, visibility, entries, runs FROM commons_projects WHERE name = $1", {name}));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::optional<std::string> project_to_reindex(Database& database) {
  const auto rows = database.query(
      fmt::format("SELECT name FROM commons_projects WHERE entries > COALESCE((SELECT ordinal FROM "
                  "commons_intake WHERE source = '{}' || name), 0) LIMIT 1",
                  index_source));
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

std::optional<Entry> ProjectReader::brief(Number number) const {
  return one_entry(*this, "brief", number);
}

std::optional<Entry> ProjectReader::whole(Number number) const {
  return one_entry(*this, whole_column, number);
}

std::vector<Entry> ProjectReader::list(const std::string& topic, std::size_t most,
                                       Number before) const {
  if (topic.empty()) {
    const auto last = std::min(project.entries, before - 1);
    return matching({}, last + 1 - static_cast<Number>(most), last, most);
  }
  // A subquery, since with a join either database may choose a slow plan.
  return entries_in(database.query(
      fmt::format("SELECT (SELECT brief FROM commons_entries e WHERE e.project = t.project AND "
                  "e.number = t.number) FROM commons_topics t WHERE project = $1 AND topic = $2 "
                  "AND number < $3 ORDER BY number DESC LIMIT {}",
                  most),
      {project.name, topic, to_string(before)}));
}

std::optional<Number> ProjectReader::last_in(const std::string& topic, Number before) const {
  return neighbour(*this, topic, before, "number < $3 ORDER BY number DESC");
}

std::optional<Number> ProjectReader::first_in(const std::string& topic, Number after) const {
  return neighbour(*this, topic, after, "number > $3 ORDER BY number");
}

std::vector<Entry> ProjectReader::matching(const std::vector<std::string>& words, Number first,
                                           Number last, std::size_t most) const {
  Database::Row parameters{project.name, to_string(first), to_string(last)};
  std::string conditions;
  for (const auto& word : words) {
    const auto literal =
        replace_all(replace_all(replace_all(word, "!", "!!"), "%", "!%"), "_", "!_");
    parameters.push_back("%" + literal + "%");
    conditions += fmt::format(" AND searched LIKE ${} ESCAPE '!'", parameters.size());
  }
  return entries_in(database.query(
      fmt::format("SELECT brief FROM commons_entries WHERE project = $1 AND number >= $2 AND "
                  "number <= $3{} ORDER BY number DESC LIMIT {}",
                  conditions, most),
      parameters));
}

std::vector<std::string> ProjectReader::texts_after(Number after) const {
  const auto rows = database.query(
      fmt::format("SELECT {} FROM commons_entries WHERE project = $1 AND number > $2 AND "
                  "number <= $3 ORDER BY number",
                  whole_column),
      {project.name, to_string(after), to_string(after + Number{limits::entry_batch})});
  return map_to<std::string>(rows, [](const auto& row) { return row[0]; });
}

std::vector<StatusSummary> ProjectReader::summaries() const {
  std::vector<StatusSummary> summaries;
  for (const auto& row :
       database.query("SELECT course FROM commons_courses WHERE project = $1", {project.name}))
    summaries.push_back(summary_from(row[0]));
  // Sorted here, since SQLite and PostgreSQL collate differently.
  std::ranges::sort(summaries, {}, &StatusSummary::name);
  return summaries;
}

std::optional<StatusSummary> ProjectReader::summary(const std::string& slug) const {
  const auto rows =
      database.query("SELECT course FROM commons_courses WHERE project = $1 AND experiment = $2",
                     {project.name, slug});
  return rows.empty() ? std::nullopt : std::optional(summary_from(rows[0][0]));
}

ProjectWriter::ProjectWriter(Database& database, const std::string& name)
    : ProjectReader{database, find_project(database, name).value_or(Project{name})} {
  for (const auto& row : database.query("SELECT ordinal FROM commons_intake WHERE source = $1",
                                        {index_source + name}))
    indexed_ = number_in(row[0]);
}

StatusSummary& ProjectWriter::summary_of(const std::string& experiment) {
  const auto slug = report::slug(experiment);
  if (!summaries_.contains(slug))
    summaries_[slug] = summary(slug).value_or(StatusSummary{experiment});
  return summaries_[slug];
}

Number ProjectWriter::append(Entry entry) {
  if (indexed_ == project.entries) ++indexed_;
  entry.number = ++project.entries;
  if (entry.at.empty()) entry.at = utc_now();
  // A later state of an unfinished run is not another run.
  if (entry.result && !last_in(topic::run(report::slug(entry.run)))) ++project.runs;
  database.query("INSERT INTO commons_entries VALUES ($1, $2, $3, $4, $5)",
                 row_of(project.name, entry));
  for (const auto& topic : topics_of(entry))
    database.query("INSERT INTO commons_topics VALUES ($1, $2, $3)",
                   {project.name, topic, to_string(entry.number)});
  if (entry.result)
    for (const auto& outcome : ledger::outcomes_of(*entry.result)) {
      auto& summary = summary_of(outcome.experiment);
      summary.add({outcome});
      if (summary.may_have_forgotten_fix_of(outcome.run)) summary.add(passes_after(*this, outcome));
      summary.note_change_by(entry);
    }
  if (entry.acceptance) summary_of(entry.experiment).accept(entry);
  if (entry.kind == Entry::Kind::withdrawal) summary_of(entry.experiment).withdraw(entry.key);
  if (entry.acceptance || entry.kind == Entry::Kind::withdrawal)
    summary_of(entry.experiment).note_change_by(entry);
  if (entry.is_public) project.is_public = *entry.is_public;
  return entry.number;
}

void ProjectWriter::rewrite(const Entry& entry) {
  database.query(
      "UPDATE commons_entries SET searched = $3, brief = $4, whole = $5 WHERE project = $1 AND "
      "number = $2",
      row_of(project.name, entry));
}

void ProjectWriter::reindex() {
  for (const auto& text : texts_after(indexed_)) {
    const auto entry = entry_from(json::parse(text));
    if (!entry.result) continue;
    auto row = row_of(project.name, entry);
    row.pop_back();  // the entry itself stays as it was written
    database.query(
        "UPDATE commons_entries SET searched = $3, brief = $4 WHERE project = $1 AND number = $2",
        row);
  }
  indexed_ = std::min(indexed_ + Number{limits::entry_batch}, project.entries);
}

void ProjectWriter::flush() {
  if (project.entries == 0) return;
  database.query(
      "INSERT INTO commons_intake VALUES ($1, $2) ON CONFLICT (source) DO UPDATE SET ordinal = "
      "excluded.ordinal",
      {index_source + project.name, to_string(indexed_)});
  database.query(
      "INSERT INTO commons_projects VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE SET "
      "visibility = excluded.visibility, entries = excluded.entries, runs = excluded.runs",
      {project.name, project.is_public ? "public" : "private", to_string(project.entries),
       to_string(project.runs)});
  for (const auto& [slug, summary] : summaries_)
    database.query(
        "INSERT INTO commons_courses VALUES ($1, $2, $3) ON CONFLICT (project, experiment) DO "
        "UPDATE SET course = excluded.course",
        {project.name, slug, summary_text(summary)});
}

void write_to(Database& database, const std::string& project,
              const std::function<void(ProjectWriter&)>& work) {
  database.transact([&] {
    ProjectWriter writer(database, project);
    work(writer);
    writer.flush();
  });
}

}  // namespace squall::commons
