#pragma once

#include <cstdint>
#include <string>

#include "base/redact.h"
#include "history/file.h"
#include "plan/plan.h"

// What any driver needs in order to begin a run.
namespace squall::runner {

// A fresh id, which sorts by time: "20261225-031638-3fa9c2".
std::string new_run_id();
// Short enough to type.
std::uint64_t new_seed();
std::string history_path(const plan::Plan& plan, const std::string& run);

// A history that cannot be written says why in failure().
history::Writer open_history(const plan::Plan& plan, const history::Header& header);

// Gives the redactor the secrets in the file, the environment and `.env`.
void know_secrets(const plan::Plan& plan, Redactor& redactor);

}  // namespace squall::runner
