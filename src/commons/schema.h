#pragma once

#include "ledger/database.h"

namespace squall::commons {

inline constexpr const char* schema_name = "commons";

// A released migration never changes. Projects, topics and status summaries (the table
// `commons_courses`) are all derived from the entries. `brief`, `whole`, `course` and `detail` are
// JSON; `whole` is last, as SQLite reads a row from its start. `commons_intake` has the last
// ordinal taken from each of the ledger's own tables, and the last entry indexed in each project.
inline ledger::Migrations migrations() {
  return {{
      R"(CREATE TABLE commons_entries (
           project TEXT NOT NULL,
           number BIGINT NOT NULL,
           searched TEXT NOT NULL,
           brief TEXT NOT NULL,
           whole TEXT NOT NULL,
           PRIMARY KEY (project, number)))",
      R"(CREATE TABLE commons_projects (
           name TEXT PRIMARY KEY,
           visibility TEXT NOT NULL,
           entries BIGINT NOT NULL,
           runs BIGINT NOT NULL))",
      R"(CREATE TABLE commons_topics (
           project TEXT NOT NULL,
           topic TEXT NOT NULL,
           number BIGINT NOT NULL,
           PRIMARY KEY (project, topic, number)))",
      R"(CREATE TABLE commons_courses (
           project TEXT NOT NULL,
           experiment TEXT NOT NULL,
           course TEXT NOT NULL,
           PRIMARY KEY (project, experiment)))",
      R"(CREATE TABLE commons_tokens (
           id TEXT PRIMARY KEY,
           hash TEXT NOT NULL UNIQUE,
           created TEXT NOT NULL,
           expires TEXT NOT NULL,
           revoked TEXT NOT NULL,
           detail TEXT NOT NULL))",
      "CREATE INDEX commons_live_tokens ON commons_tokens (revoked, expires)",
      "CREATE TABLE commons_intake (source TEXT PRIMARY KEY, ordinal BIGINT NOT NULL)",
  }};
}

}  // namespace squall::commons
