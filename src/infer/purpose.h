#pragma once

#include <string_view>

// What a call is for, as far as its path, key or tool name tells. A name is the weakest evidence:
// what the file declares and what the protocol says both outrank it.
namespace squall::infer {

bool is_health_check(std::string_view path);
// Health checks, telemetry, locks and caches, which are no part of any task's result.
bool is_housekeeping(std::string_view path);
// Only looks something up, even if it is a POST.
bool is_lookup(std::string_view path);
// Takes log lines or analytics.
bool is_log(std::string_view path);
// Holds a job's progress, and not its result.
bool is_status_key(std::string_view key);
// Collects the tasks that failed.
bool is_failure_queue(std::string_view queue);

// A file or folder that a compiler, a package manager or git keeps for itself.
bool is_made_by_tools(std::string_view path);
// That, or a log, a lock, a cache or a note of progress: no part of the task's work.
bool is_bookkeeping_file(std::string_view path);

}  // namespace squall::infer
