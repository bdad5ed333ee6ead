#pragma once

#include "history/event.h"
#include "protocols/call.h"
#include "tasks/call_names.h"
#include "tasks/signals.h"
#include "tasks/tracker_setup.h"

namespace squall::tasks {

// Turns a call and its reply into what the history keeps of them: no body and no secret.
class CallDescriber {
 public:
  CallDescriber(const TrackerSetup& setup, const SignalFinder& signals)
      : setup_(setup), signals_(signals), names_(setup.experiment) {}

  // `live` says that the call is a user's task's, of whose name less may be stored.
  history::CallStart describe(const plan::Dependency& dependency, const plan::CallName& name,
                              const protocols::Request& request, bool live);
  plan::CallName stored_name(const plan::CallName& name, const protocols::Request& request,
                             bool live);

 private:
  const TrackerSetup& setup_;
  const SignalFinder& signals_;
  CallNames names_;
};

history::Answered describe_answer(std::uint64_t call, const protocols::Request& request,
                                  const protocols::Reply& reply);

}  // namespace squall::tasks
