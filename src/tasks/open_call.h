#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tasks/task.h"

namespace squall::tasks {

// A call that the tracker follows, from its request until the relay lets go of it.
struct OpenCall {
  std::uint64_t id = 0;
  plan::CallName name;
  protocols::Request request;
  Task* task = nullptr;  // null for a call that is followed but not recorded
  Duration began{};
  std::optional<Duration> answered;
  bool ended = false;
  bool local = false;  // one of the agent's own processes answers it

  std::string normalized_digest;
  std::string exact;
  std::optional<history::Signal::Kind> says;  // the signal that it gives, if it succeeds
  bool holds_task = false;                    // the task cannot settle while this is open
  bool has_effect = false;                    // a write that matters even if it is abandoned
  bool late = false;                          // begun after its task had ended
  std::optional<WorkCall> work;               // unset for a ping, or a request for a credential

  faults::Action action;
  std::vector<std::size_t> awaiting;                // the faults that wait for its reply
  std::optional<history::CallEnd::Outcome> cut_as;  // how it ends, its process being killed
  std::optional<history::CallEnd::Outcome> seems;   // what a false reply looks like to the agent
  std::optional<faults::Exchange> exchange;         // kept where its reply may be remembered
  std::optional<std::string> stale_payload;         // of an earlier reply, if this one differs

  std::optional<protocols::QueueCommand> takes_work;  // from a work source that is watched
  Task* produces = nullptr;                           // it is `enqueue` sending this task
  std::optional<std::string> corrupt_entry;           // the message to send in place of its own
};

}  // namespace squall::tasks
