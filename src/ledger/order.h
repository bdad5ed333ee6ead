#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include "ledger/outcome.h"

// The order in which runs happened, which is independent of the order in which they were stored,
// copied or published.
namespace squall::ledger {

using Moment = std::chrono::sys_time<Duration>;

Moment settled_at(std::string_view started, std::int64_t settled_us);
Moment settled_at(const Outcome& outcome);
// When the run's last experiment was settled.
Moment settled_at(const judge::RunResult& run);

// The `settled_us` of a result that is settled now. It comes after all of `earlier`, even where
// this machine's clock is behind.
std::int64_t next_settled_us(std::string_view started, const std::vector<Outcome>& earlier);

// Sorts them oldest first, with each fix after the failure that it names. A pass that replays the
// failure before it then becomes that failure's fix, as it may have run without knowing of it.
void put_in_order(std::vector<Outcome>& outcomes);

// Records in the run a fix that put_in_order() found. A fix that the run already names is kept.
void mark_fixed(judge::RunResult& run, const std::string& experiment, const judge::RunLink& fixes);

// Whether `run` is a later state of `stored`, which has the same id.
bool supersedes(const judge::RunResult& run, const judge::RunResult& stored);

}  // namespace squall::ledger
