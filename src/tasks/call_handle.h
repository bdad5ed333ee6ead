#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "faults/fault.h"
#include "history/event.h"
#include "protocols/call.h"
#include "protocols/models/model.h"

namespace squall::tasks {

class Tracker;

// What the proxy says of a call's end goes into the history as it is.
using history::CallEnd;

// What becomes of a call that a fault holds. A write that nobody waits for any more is dropped, as
// doing it now would be a write that the agent no longer means.
enum class Release { not_yet, let_through, drop };

// The proxy's hold on one call that is being followed. Safe on any thread.
class CallHandle {
 public:
  CallHandle(std::shared_ptr<Tracker> tracker, std::uint64_t call, const faults::Action& action);
  // For a request to the agent itself, whose reply is the task's.
  CallHandle(std::shared_ptr<Tracker> tracker, std::string task);
  CallHandle(CallHandle&&) noexcept = default;
  CallHandle& operator=(CallHandle&&) = delete;
  ~CallHandle();

  void answered(const protocols::Reply& reply);
  // What a `corrupt` or `model` fault puts in the body's place.
  std::optional<std::string> rewritten(std::string_view body);
  // What a producer's message becomes on its way into the queue, where its task is corrupted.
  std::optional<std::string> corrupt_entry();
  // A `stream` or `network` fault has done its work.
  void fired(plan::FaultKind kind);
  // The agent got this much of the model's answer, and will get no more.
  void left_unfinished(const protocols::ModelAnswer& turn);
  void ended(CallEnd end);
  Release release() const;
  // Whether this is a request to the agent itself.
  bool is_task() const { return !task_.empty(); }

  faults::Action action;
  std::string experiment;  // named on injected replies, where it is set
  bool treated = false;
  bool idles = false;  // it is a worker's wait for work, which has no time limit

 private:
  std::shared_ptr<Tracker> tracker_;
  std::uint64_t call_ = 0;
  std::string task_;
  std::string answer_;
};

}  // namespace squall::tasks
