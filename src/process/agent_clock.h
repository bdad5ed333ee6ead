#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "process/scratch_folder.h"
#include "process/threads.h"

namespace squall::preload {
struct SharedClock;
}

namespace squall::process {

// The clock of the processes that have loaded the library of src/preload, which squall can move
// forward.
class AgentClock {
 public:
  // Throws RunError where there is no place from which a program could load the library.
  AgentClock();
  ~AgentClock();
  AgentClock(const AgentClock&) = delete;
  AgentClock& operator=(const AgentClock&) = delete;

  // For LD_PRELOAD.
  std::string library() const { return folder_.path() + "/libsquall.so"; }
  // Goes back to real time. No process may be using the clock.
  void reset();
  void advance(Duration length);

  // If every thread under those processes sleeps, and nothing but time or another process can wake
  // it: how long until the first wakes. `is_quiet` is asked while they are all known to sleep.
  std::optional<Duration> idle_for(const std::vector<pid_t>& ancestors,
                                   const std::function<bool(const std::set<pid_t>&)>& is_quiet);
  // Whether a thread has yet to notice that its time is up.
  bool is_waking() const;

  // The ports that the processes have connected to since the last call.
  std::vector<std::uint16_t> take_dialled_ports();
  // For a process that has just ended: whether Python died of an exception. Unset if not known.
  std::optional<bool> take_uncaught_exception();

 private:
  // It stays the same for as long as the thread runs none of the agent's code.
  struct Sleep {
    std::uint64_t wait = 0;  // its number, if the library has announced one
    std::uint64_t runs = 0;  // otherwise
    std::int64_t until = 0;
    bool operator==(const Sleep&) const = default;
  };
  using Sleeps = std::map<pid_t, Sleep>;  // by thread

  std::string clock_path() const;
  Sleeps announced_waits() const;
  std::optional<Sleeps> sleeps_of(const std::vector<Thread>& threads) const;
  bool can_account_for(pid_t process);
  std::int64_t now() const;

  ScratchFolder folder_;
  preload::SharedClock* shared_ = nullptr;
  std::uint64_t dials_taken_ = 0;
  std::map<pid_t, std::string> with_library_;  // and the program that each was then running
  // As last seen.
  std::vector<Thread> threads_;
  std::vector<pid_t> ancestors_;
  std::string last_process_id_;
  bool listed_while_asleep_ = false;
  Sleeps accounted_for_;
};

}  // namespace squall::process
