#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "judge/aftermath.h"
#include "judge/fallback.h"
#include "judge/result.h"
#include "judge/task_facts.h"

// Each finding is one file in findings/.
namespace squall::judge {

using Found = std::optional<Finding>;

// Of one treated task.
Found retry_unbounded(const TaskFacts& facts);
Found retry_over_budget(const TaskFacts& facts);
Found no_backoff(const TaskFacts& facts);
Found retry_after_ignored(const TaskFacts& facts);
Found timeout_missing(const TaskFacts& facts);
Found timeout_too_tight(const TaskFacts& facts);
Found timeout_inversion(const TaskFacts& facts);
Found orphaned_work(const TaskFacts& facts);
Found silent_lag(const TaskFacts& facts);
Found crashed(const TaskFacts& facts);
Found poison_loop(const TaskFacts& facts);
Found invalid_accepted(const TaskFacts& facts);
Found text_mangled(const TaskFacts& facts);
Found partial_effects(const TaskFacts& facts);
Found unrecorded_failure(const TaskFacts& facts);
Found auth_loop(const TaskFacts& facts);
Found refresh_stampede(const TaskFacts& facts);
Found false_success(const TaskFacts& facts);
Found duplicate_effect(const TaskFacts& facts);
Found failure_exits_zero(const TaskFacts& facts);
Found false_failure(const TaskFacts& facts);
Found cut_stream_accepted(const TaskFacts& facts);
std::vector<Finding> findings_of(const TaskFacts& facts);
// The same, given what another trial has shown.
Found fallback_unused(const TaskFacts& facts, const Fallbacks& fallbacks);

// Of a trial's unattributed calls, given any of its treated tasks.
std::vector<Finding> findings_of_unattributed(const TaskFacts& facts);

// Of a whole trial.
// Where the aftermath task failed, the first applies if a restart helps, and the second if not.
Found worker_pinned(const Aftermath& aftermath);
Found lasting_damage(const Aftermath& aftermath);
Found backlog_growth(const std::vector<const TaskFacts*>& treated,
                     const std::vector<const TaskFacts*>& control);

// How long the task waited to be delivered or answered; unset if it never was.
std::optional<Duration> taken_up(const TaskFacts& facts);

}  // namespace squall::judge
