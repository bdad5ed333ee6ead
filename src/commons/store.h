#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "commons/entry.h"
#include "commons/status_summary.h"

// A project's entries in the database. No statement's work grows with the length of the record,
// since on SQLite a long read blocks a writer, which then blocks every other reader.
namespace squall::commons {

inline constexpr Number no_number = std::numeric_limits<Number>::max();

struct Project {
  std::string name;
  bool is_public = false;
  Number entries = 0;
  Number runs = 0;
};

std::vector<Project> all_projects(Database& database);
std::optional<Project> find_project(Database& database, const std::string& name);

// A project that needs ProjectWriter::reindex(), if any does.
std::optional<std::string> project_to_reindex(Database& database);

// Reads one project. Runs are cut down by brief_of(), except from whole() and texts_after().
struct ProjectReader {
  Database& database;
  Project project;

  std::optional<Entry> brief(Number number) const;
  std::optional<Entry> whole(Number number) const;
  // Newest first. An empty topic lists every entry.
  std::vector<Entry> list(const std::string& topic, std::size_t most,
                          Number before = no_number) const;
  std::optional<Number> last_in(const std::string& topic, Number before = no_number) const;
  std::optional<Number> first_in(const std::string& topic, Number after) const;
  // Those from `first` to `last` whose searched text holds every word, newest first.
  std::vector<Entry> matching(const std::vector<std::string>& words, Number first, Number last,
                              std::size_t most) const;
  // The next few entries, whole, as JSON.
  std::vector<std::string> texts_after(Number after) const;

  std::vector<StatusSummary> summaries() const;
  std::optional<StatusSummary> summary(const std::string& slug) const;
};

// Changes one project, inside a transaction.
class ProjectWriter : public ProjectReader {
 public:
  // Gives the entry the next number, and the time if it has none. The first one makes the project.
  Number append(Entry entry);
  // Only a removal may do this.
  void rewrite(const Entry& entry);
  // Derives the searched text and the brief again, for the next few runs that an older release
  // stored.
  void reindex();
  // Changes made through this reference are stored when the transaction ends.
  StatusSummary& summary_of(const std::string& experiment);

 private:
  friend void write_to(Database&, const std::string&, const std::function<void(ProjectWriter&)>&);
  ProjectWriter(Database& database, const std::string& name);
  void flush();

  std::map<std::string, StatusSummary> summaries_;
  Number indexed_ = 0;  // entries up to this one are as this release derives them
};

// Runs `work` in one transaction, and returns once that is committed.
void write_to(Database& database, const std::string& project,
              const std::function<void(ProjectWriter&)>& work);

}  // namespace squall::commons
