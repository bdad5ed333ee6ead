#pragma once

#include <set>
#include <string>

#include "tasks/open_call.h"
#include "tasks/tracker_part.h"

namespace squall::tasks {

// Remembers what the upstreams say to the tasks that squall sends, for the faults that imitate
// them. Nothing of a live task's is kept.
class Precedents : TrackerPart {
 public:
  explicit Precedents(const TrackerPart& shared) : TrackerPart(shared) {}

  // From now on, the controls' tokens are spoiled until each dependency has refused one.
  void spoil_tokens() { spoiling_ = true; }

  // Called while the call still has its body, and before the faults meet it.
  void began(const plan::Dependency& dependency, OpenCall& call, const history::CallStart& start);
  faults::Precedent of(const OpenCall& call) const;
  void answered(OpenCall& call, const protocols::Reply& reply);

 private:
  const faults::Exchange* most_like(const faults::Exchange& call) const;
  void spoil(const plan::Dependency& dependency, OpenCall& call);
  void learn_refusal(const OpenCall& call, const protocols::Reply& reply);

  bool spoiling_ = false;
  std::set<std::string> spoiled_;  // the names of those calls
};

// Whether a control with spoiled tokens could teach the faults something.
bool wants_spoiled_control(const plan::Experiment& experiment, const AgentProfile& profile);

}  // namespace squall::tasks
