#pragma once

#include <functional>
#include <string_view>

#include "ledger/database.h"

// The ledger's tables, as rows. Each has an `ordinal`, and is only appended to, except that a later
// state of an unfinished run takes its place, with new ordinals, as does an acceptance that is made
// again.
namespace squall::ledger {

// Gives every row of a table, oldest first, with its ordinal after the columns asked for. It comes
// in pages, so that no one query exceeds the database's time limit as the ledger grows.
void read_pages(Database& database, std::string_view table, std::string_view columns,
                const std::function<void(std::vector<Database::Row>&)>& take);

inline constexpr std::string_view run_columns =
    "id, started, run_by, agent_commit, seed, history, result";
inline constexpr std::string_view outcome_columns =
    "run, experiment, fingerprint, verdict, status, detail";
inline constexpr std::string_view acceptance_columns =
    "id, recorded, experiment, fingerprint, detail";

// These take the columns above, inside a transaction. They return false, and store nothing, where
// the id is there already and is not superseded.
bool append_run(Database& database, const Database::Row& run,
                const std::vector<Database::Row>& outcomes);
bool append_acceptance(Database& database, const Database::Row& acceptance);
// Moves an acceptance that is there already to the end of its table, with the row's time.
void renew_acceptance(Database& database, const Database::Row& acceptance);

}  // namespace squall::ledger
