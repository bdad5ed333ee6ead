#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "judge/case.h"
#include "judge/result.h"

namespace squall::judge {

using Found = std::optional<Finding>;

// Of one treated task.
Found retry_unbounded(const Case& c);
Found retry_over_budget(const Case& c);
Found no_backoff(const Case& c);
Found retry_after_ignored(const Case& c);
Found timeout_missing(const Case& c);
Found timeout_too_tight(const Case& c);
Found timeout_inversion(const Case& c);
Found orphaned_work(const Case& c);
Found silent_lag(const Case& c);
Found crashed(const Case& c);
Found poison_loop(const Case& c);
Found invalid_accepted(const Case& c);
Found text_mangled(const Case& c);
Found partial_effects(const Case& c);
Found unrecorded_failure(const Case& c);
Found auth_loop(const Case& c);
Found refresh_stampede(const Case& c);
Found false_success(const Case& c);
Found duplicate_effect(const Case& c);
Found false_failure(const Case& c);
Found cut_stream_accepted(const Case& c);
std::vector<Finding> findings_of(const Case& c);

// Of the calls that are nobody's, given any treated task of the trial.
std::vector<Finding> findings_of_crowd(const Case& c);

// Of a whole trial.
Found worker_pinned(const Case& aftermath);
Found backlog_growth(const std::vector<const Case*>& treated,
                     const std::vector<const Case*>& control);

// How long the task waited to be delivered or answered; unset if it never was.
std::optional<Duration> taken_up(const Case& c);

}  // namespace squall::judge
