#pragma once

#include "tasks/deliveries.h"
#include "tasks/fault_injector.h"
#include "tasks/foreign_work.h"

namespace squall::tasks {

// Keeps faults away from the messages that other people put on the queue of a worker that squall
// started. It withholds such a message where it can, and lifts the fault where it cannot.
class ForeignGuard : TrackerPart {
 public:
  ForeignGuard(const TrackerPart& shared, Attribution& attribution, FaultInjector& injector,
               const Deliveries& deliveries);

  ForeignWork& work() { return work_; }
  // Learns from each call where the agent takes its work from. It may set `call.takes_work`.
  void observe(OpenCall& call);
  // Counts the call as work on its task. Returns whether it may be work on a foreign message.
  bool count_as_work(const OpenCall& call);
  void work_source_answered(const OpenCall& call, const protocols::Reply& reply);
  // As CallPolicy::hands_over().
  bool hands_over(const std::string& dependency, const protocols::QueueCommand& receive,
                  const std::vector<protocols::Message>& messages, bool can_withhold);
  // Once the fault has been lifted for a foreign message, the worker gets no treated one with it.
  bool withholds(const protocols::Message& message) const;
  // The worker's latest request for work, once it is done with the messages that it found waiting.
  std::optional<protocols::QueueCommand> receiving() const;

  void task_started(const Task& task);
  // Whether the task cannot end because deliveries have been stopped. If so, it records a gap.
  bool excuse_if_starved(Task& task);

 private:
  bool applies() const;
  bool may_hold_any() const;
  void lift();

  Attribution& attribution_;
  FaultInjector& injector_;
  const Deliveries& deliveries_;
  ForeignWork work_{setup_.log, setup_.profile};
  std::set<std::string> asked_when_idle_;
};

}  // namespace squall::tasks
