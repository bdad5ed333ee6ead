#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

// What the kernel says of the threads of a tree of processes.
namespace squall::process {

struct Thread {
  pid_t process = 0;
  pid_t id = 0;
  bool operator==(const Thread&) const = default;
};

// Every thread of those processes and of their descendants. Unset if the kernel does not list
// children.
std::optional<std::vector<Thread>> threads_under(const std::vector<pid_t>& ancestors);

// How often the thread has been given a CPU, if it now sleeps; 0 if it has ended. Unset if it runs,
// is about to, waits for a disk, or is stopped.
std::optional<std::uint64_t> runs_before_sleep(const Thread& thread);

// Whether a thread that sleeps does so with no time limit, and for no lock on a file.
bool waits_without_limit(const Thread& thread);

}  // namespace squall::process
