#pragma once

#include <optional>
#include <string>

#include "judge/trial.h"

namespace squall::judge {

// `partial`: the answer says that some of the work is done, and admits that the rest is not.
enum class Claim { none, success, failure, unclear, partial };
constexpr std::string_view words(Claim) { return "none success failure unclear partial"; }

// When a task ended, and what the agent said became of it.
struct Ending {
  std::optional<Duration> at;  // unset: not ended at the deadline
  std::uint64_t seq = 0;
  std::uint64_t claim_seq = 0;  // a process may say that it failed well before it exits
  Claim claim = Claim::none;
  bool by_default = false;            // from an exit status, a status class, an ack or a span
  bool on_record = false;             // a signal, a reply or a dead letter says so
  bool lacks_success_signal = false;  // a failure only because `task.success` matched nothing
  bool by_reading = false;            // the claim is what the answer was read to say
  std::optional<Claim> denial;        // the answer states that all the work, or part, was not done
  bool denial_in_doubt = false;       // or it may: the reader is not sure
  std::string how;                    // "exit 1", "reply 503", a log line

  bool lost() const { return at && claim == Claim::none; }
};

Ending ending_of(const history::Setup& setup, const Trial& trial, const TaskHistory& task);

// The event at which a `duplicate` fault sent the task again, if one did.
Timed<history::FaultFired> duplication(const TaskHistory& task);

// Whether this line of output is part of a runtime's report of a crash.
bool in_crash_report(const TaskHistory& task, std::uint64_t line, std::uint64_t seq);

// On the gateway, a task that went quiet with no visible end may have reported its end in the
// agent's output, which the gateway cannot see.
bool fell_silent(const history::Setup& setup, const TaskHistory& task);

// Whether something that repeats, last at `last` and `gap` after the time before, may well happen
// again after `now`, given a wait that doubles, with some jitter.
bool still_going(const history::Setup& setup, Duration last, Duration gap, Duration now);

}  // namespace squall::judge
