#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/time.h"
#include "infer/reading.h"

namespace squall::tasks {

// How many calls the upstreams carried out, by route.
using RouteCounts = std::map<std::string, int>;

// A call that is part of a task's work.
struct WorkCall {
  std::string route;
  bool is_model = false;
  bool writes = false;
  std::uint64_t line = 0;  // the task's last line of output before it
  infer::Reading::Says says{};
};

// What one delivery of a task has done so far.
struct WorkSoFar {
  // Up to a service's reply.
  bool any_call_ended = false;
  bool model_called = false;
  bool model_answered = false;
  enum class Reply { none, receipt, other, verdict };  // a `verdict` tells how the task went
  Reply reply = Reply::none;

  RouteCounts writes;
  RouteCounts other_calls;
  std::string last_write;                  // its route, if the upstream carried it out
  infer::Reading::Says last_write_says{};  // in its body, as a callback's or a chat message's
  bool last_call_failed = false;

  std::optional<std::uint64_t> line_at_failure;  // of output, as the latest failed call began
  std::optional<Duration> idle_since;            // the end of the latest call
  Duration longest_pause{};                      // between two calls
  Duration long_pauses{};                        // their sum
  // Its timeouts, and its pauses after a failure.
  Duration backed_off{};
  Duration longest_backoff{};
  Duration retry_not_before{};  // as an upstream's Retry-After asked
  // The writes that failed and have yet to succeed, and whether each began after the task's end.
  std::map<std::string, bool> failed_writes;
};

// What the controls did with a task whose end nothing announces.
struct UsualWork {
  bool known = false;        // a control has closed
  bool after_reply = false;  // the service's 2xx only acknowledges the task
  RouteCounts required;      // the fewest of each write; with no writes, of each call
  std::set<std::string> writes;
  std::set<std::string> last_writes;
  bool last_write_admits = false;  // even a control's reads like a failure
  std::set<std::string> troubles;  // digests of the lines that read like trouble with no fault
  Duration longest_pause{};
};

}  // namespace squall::tasks
