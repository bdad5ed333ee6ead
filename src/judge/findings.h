#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "judge/result.h"
#include "judge/task_facts.h"

namespace squall::judge {

using Found = std::optional<Finding>;

// Of one treated task.
Found retry_unbounded(const TaskFacts& c);
Found retry_over_budget(const TaskFacts& c);
Found no_backoff(const TaskFacts& c);
Found retry_after_ignored(const TaskFacts& c);
Found timeout_missing(const TaskFacts& c);
Found timeout_too_tight(const TaskFacts& c);
Found timeout_inversion(const TaskFacts& c);
Found orphaned_work(const TaskFacts& c);
Found silent_lag(const TaskFacts& c);
Found crashed(const TaskFacts& c);
Found poison_loop(const TaskFacts& c);
Found invalid_accepted(const TaskFacts& c);
Found text_mangled(const TaskFacts& c);
Found partial_effects(const TaskFacts& c);
Found unrecorded_failure(const TaskFacts& c);
Found auth_loop(const TaskFacts& c);
Found refresh_stampede(const TaskFacts& c);
Found false_success(const TaskFacts& c);
Found duplicate_effect(const TaskFacts& c);
Found false_failure(const TaskFacts& c);
Found cut_stream_accepted(const TaskFacts& c);
std::vector<Finding> findings_of(const TaskFacts& c);

// Of the calls that are nobody's, given any treated task of the trial.
std::vector<Finding> findings_of_unattributed(const TaskFacts& c);

// Of a whole trial.
Found worker_pinned(const TaskFacts& aftermath);
Found backlog_growth(const std::vector<const TaskFacts*>& treated,
                     const std::vector<const TaskFacts*>& control);

// How long the task waited to be delivered or answered; unset if it never was.
std::optional<Duration> taken_up(const TaskFacts& c);

}  // namespace squall::judge
