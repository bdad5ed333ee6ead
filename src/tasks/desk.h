#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "faults/fault.h"
#include "history/event.h"
#include "plan/plan.h"
#include "wire/call.h"
#include "wire/http_head.h"
#include "wire/model.h"

namespace squall::tasks {

class Tracker;

// What becomes of a call that a fault holds. A write that nobody waits for any more is dropped, as
// doing it now would be a write that the agent no longer means.
enum class Release { not_yet, let_through, drop };

// The proxy's hold on one call that is being followed. Safe on any thread.
class Ticket {
 public:
  Ticket(std::shared_ptr<Tracker> tracker, std::uint64_t call, const faults::Action& action);
  // For a request to the agent itself, whose reply is the task's.
  Ticket(std::shared_ptr<Tracker> tracker, std::string task);
  Ticket(Ticket&&) noexcept = default;
  Ticket& operator=(Ticket&&) = delete;
  ~Ticket();

  void answered(const wire::Reply& reply);
  // What a `corrupt` or `model` fault puts in the body's place.
  std::optional<std::string> rewritten(std::string_view body);
  // What a producer's message becomes on its way into the queue, where its task is corrupted.
  std::optional<std::string> corrupt_entry();
  // A `stream` or `network` fault has done its work.
  void fired(plan::FaultKind kind);
  // The agent got this much of the model's answer, and will get no more.
  void left_unfinished(const wire::Turn& turn);
  void ended(history::CallEnd end);
  Release release() const;

  faults::Action action;
  std::string experiment;  // named on injected replies, where it is set
  bool treated = false;

 private:
  std::shared_ptr<Tracker> tracker_;
  std::uint64_t call_ = 0;
  std::string task_;
  std::string answer_;
};

// In a fleet, a treated call waits here until the other replicas know of its task, and this one
// knows what the faults have done there.
class Turn {
 public:
  virtual ~Turn() = default;
  virtual bool has_come() = 0;
  // In place of Desk::begin().
  virtual std::optional<Ticket> take(const plan::Dependency& dependency, const wire::Head& head,
                                     wire::Request& request) = 0;
};

// Whom the proxy asks what to do. Every method may be called from any I/O thread.
class Desk {
 public:
  virtual ~Desk() = default;

  // Asked of every HTTP request, so it must be quick: how many bytes of the body to see before
  // begin(), or nothing to let the request stream through unseen.
  virtual std::optional<std::size_t> interest(const plan::Dependency& dependency,
                                              const wire::Head& request) = 0;
  // Asked with those bytes, before the work of describing the request.
  virtual bool selects(const plan::Dependency& dependency, const wire::Head& request,
                       std::string_view body) = 0;
  // Asked of a request that it has just selected. Null where begin() may follow at once.
  virtual std::unique_ptr<Turn> turn() { return nullptr; }
  // Asked of every batch of Redis commands. A blocking receive may be answered long after it was
  // sent, by when an experiment may have been armed, so a queue's are always kept in view.
  enum class Watch { nothing, receives, everything };
  virtual Watch watches(const plan::Dependency& dependency) = 0;
  // `head` is null where the protocol is not HTTP.
  virtual std::optional<Ticket> begin(const plan::Dependency& dependency, wire::Request request,
                                      const wire::Head* head) = 0;
  virtual void unreachable(const plan::Dependency& dependency, const std::string& why) = 0;
};

}  // namespace squall::tasks
