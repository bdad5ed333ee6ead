#pragma once

#include "ledger/database.h"

namespace squall::ledger {

inline constexpr const char* ledger_schema = "ledger";

// A released migration never changes. They are written in the SQL that SQLite and PostgreSQL share.
//
// `ordinal` is the order of storing; order.h gives that of the runs. A seed is text because it
// may exceed a signed 64-bit integer. `result` is the JSON of `--json`; `detail` is JSON too.
inline Migrations migrations() {
  return {{
      R"(CREATE TABLE runs (
           id TEXT PRIMARY KEY,
           ordinal BIGINT NOT NULL UNIQUE,
           started TEXT NOT NULL,
           run_by TEXT NOT NULL,
           agent_commit TEXT NOT NULL,
           seed TEXT NOT NULL,
           history TEXT NOT NULL,
           result TEXT NOT NULL))",
      R"(CREATE TABLE outcomes (
           ordinal BIGINT PRIMARY KEY,
           run TEXT NOT NULL REFERENCES runs (id),
           experiment TEXT NOT NULL,
           fingerprint TEXT NOT NULL,
           verdict TEXT NOT NULL,
           status TEXT NOT NULL,
           detail TEXT NOT NULL))",
      R"(CREATE TABLE acceptances (
           id TEXT PRIMARY KEY,
           ordinal BIGINT NOT NULL UNIQUE,
           recorded TEXT NOT NULL,
           experiment TEXT NOT NULL,
           fingerprint TEXT NOT NULL,
           detail TEXT NOT NULL))",
  }};
}

}  // namespace squall::ledger
