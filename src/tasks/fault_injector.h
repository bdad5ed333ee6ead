#pragma once

#include "tasks/open_call.h"
#include "tasks/tracker_part.h"

namespace squall::tasks {

// Asks the faults what they do to each treated call, and counts what they have done.
class FaultInjector : TrackerPart {
 public:
  explicit FaultInjector(const TrackerPart& shared) : TrackerPart(shared) {}

  // Whether the faults are still in place.
  bool active() const { return !lifted_ && !recorder_.retired() && now() < setup_.until; }
  bool lifted() const { return lifted_; }
  void lift();

  // Sets the call's `action` and `awaiting`.
  void inject(OpenCall& call, const faults::Precedent& precedent);
  // A request for a credential has succeeded. An expired one stays so, unless it is the very one
  // that was issued, as by a mock that has only one.
  void credential_issued(const protocols::Request& request, const protocols::Reply& reply);
  // Keeps a write back for a moment while its task is delivered twice at once, so that the other
  // delivery has time to find it not yet done.
  void hold_for_overlap(const plan::Dependency& dependency, OpenCall& call);

  // For the outages that take a port or a service down for everyone. `index` is the fault's.
  bool wants_down(std::size_t index, bool sees_refusals) const;
  int times_fired(std::size_t index) const;
  // The closed port has refused an attempt of this task's.
  void count_refusal(Task& task, std::size_t index);
  // The port is closed, and squall cannot see who tries it.
  void refusing_unseen(std::size_t index);

 private:
  bool is_exhausted(const OpenCall& call);

  bool lifted_ = false;
};

}  // namespace squall::tasks
