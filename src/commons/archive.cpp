#include "commons/archive.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "base/encoding.h"
#include "base/error.h"
#include "base/limits.h"
#include "commons/json.h"
#include "commons/store.h"

namespace squall::commons {
namespace {

constexpr std::string_view archive_format = "squall-commons";

struct Visitor {
  std::function<void(const Token&)> token;
  std::function<void(const std::string& project, Entry, std::size_t bytes)> entry;
};

// Passes every token and entry to the visitor. It may be called more than once.
using Source = std::function<void(const Visitor&)>;

std::string text_at(const bj::object& object, std::string_view key) {
  std::string text;
  if (const auto* value = object.if_contains(key)) json::read(*value, text, key);
  return text;
}

void check_header(const bj::object& header) {
  if (text_at(header, "format") != archive_format || !header.contains("version"))
    throw UsageError("this is not what `squall commons export` writes");
  if (header.at("version") != 1) throw UsageError("it is from a newer release; upgrade squall");
}

// Returns whether it was the last line.
bool visit_line(std::string_view line, std::size_t place, const Visitor& visit) {
  const auto value = json::parse(line);
  if (!value.is_object()) throw UsageError("it is not an object");
  const auto& object = value.get_object();
  if (place == 1) {
    check_header(object);
  } else if (const auto* entry = object.if_contains("entry")) {
    const auto project = text_at(object, "project");
    check_project_name(project);
    visit.entry(project, entry_from(*entry), line.size());
  } else if (const auto* given = object.if_contains("token")) {
    Token token{.hash = text_at(object, "hash")};
    json::read(*given, token, "token");
    visit.token(token);
  } else if (!object.contains("lines") || object.at("lines") != place) {
    throw UsageError("lines are missing, or were added");
  }
  return object.contains("lines");
}

void read_archive(const std::string& file, const Visitor& visit) {
  std::ifstream lines(file);
  if (!lines) throw UsageError("cannot read {}: {}", printable(file), system_reason());
  if (!std::filesystem::is_regular_file(file))
    throw UsageError(printable(file) + " must be a plain file, since it is read twice");
  std::size_t place = 0;
  bool ended = false;
  for (std::string line; std::getline(lines, line);) {
    ++place;
    try {
      if (ended) throw UsageError("there is more after the end of the export");
      ended = visit_line(place == 1 ? first_utf8_line(line) : line, place, visit);
    } catch (const UsageError& error) {
      throw UsageError("{}:{}: {}", printable(file), place, error.what());
    }
  }
  if (!ended) throw UsageError(printable(file) + " is cut short; export it again");
}

// Returns the number of entries that each project has already.
std::map<std::string, Number> check_source(Database& database, const Source& source) {
  std::map<std::string, Number> present, last;
  for (const auto& project : all_projects(database)) present[project.name] = project.entries;
  const auto check = [&](const std::string& project, const Entry& entry, std::size_t /*bytes*/) {
    const auto expected = ++last[project];
    if (entry.number != expected)
      throw UsageError("entry {} of {} should come next", expected, project);
    if (entry.number <= present[project] &&
        entry_json(*ProjectReader{database, {project}}.whole(entry.number)) != entry_json(entry))
      throw UsageError(
          "the ledger has another entry {} of {}, so nothing was imported. Use a new ledger",
          entry.number, project);
  };
  source({[](const Token&) {}, check});
  return present;
}

Imported import_from(Database& database, const Source& source) {
  auto present = check_source(database, source);
  Imported imported;
  std::string project;
  std::vector<Entry> batch;
  std::size_t batch_bytes = 0;
  const auto store = [&] {
    if (batch.empty()) return;
    write_to(database, project, [&](ProjectWriter& writer) {
      if (writer.project.entries + 1 != batch.front().number)
        throw RunError(project + " was written to during the import; stop its commons first");
      for (auto& entry : batch) writer.append(std::move(entry));
    });
    imported.entries += batch.size();
    batch.clear();
    batch_bytes = 0;
  };
  const auto on_token = [&](const Token& token) {
    database.transact([&] { restore_token(database, token); });
    ++imported.tokens;
  };
  const auto on_entry = [&](const std::string& its_project, Entry entry, std::size_t bytes) {
    if (entry.number <= present[its_project]) {
      ++imported.present;
      return;
    }
    if (its_project != project || batch_bytes > limits::import_batch_bytes) store();
    project = its_project;
    batch.push_back(std::move(entry));
    batch_bytes += bytes;
  };
  source({on_token, on_entry});
  store();
  return imported;
}

void each_entry(Database& database,
                const std::function<void(const std::string& project, const std::string&)>& take) {
  for (const auto& project : all_projects(database))
    for (Number done = 0;;) {
      const auto texts = ProjectReader{database, project}.texts_after(done);
      if (texts.empty()) break;
      for (const auto& text : texts) take(project.name, text);
      done += std::ssize(texts);
    }
}

}  // namespace

void export_all(Database& database, const std::function<void(const std::string&)>& write) {
  std::size_t lines = 0;
  const auto put = [&](const std::string& line) {
    write(line + '\n');
    ++lines;
  };
  put(bj::serialize(bj::object{{"format", archive_format}, {"version", 1}}));
  for (const auto& token : all_tokens(database))
    put(bj::serialize(bj::object{{"token", json::write(token)}, {"hash", token.hash}}));
  each_entry(database, [&](const std::string& project, const std::string& text) {
    put(fmt::format(R"({{"project":"{}","entry":{}}})", project, text));
  });
  put(bj::serialize(bj::object{{"lines", lines + 1}}));
}

Imported import_all(Database& database, const std::string& file) {
  return import_from(database, [&](const Visitor& visit) { read_archive(file, visit); });
}

Imported copy_all(Database& from, Database& to) {
  return import_from(to, [&](const Visitor& visit) {
    for (const auto& token : all_tokens(from)) visit.token(token);
    each_entry(from, [&](const std::string& project, const std::string& text) {
      visit.entry(project, entry_from(json::parse(text)), text.size());
    });
  });
}

std::string describe(const Imported& imported) {
  return fmt::format("{} {} and {}; {} there already", imported.entries,
                     imported.entries == 1 ? "entry" : "entries", counted(imported.tokens, "token"),
                     imported.present);
}

}  // namespace squall::commons
