#pragma once

#include "history/event.h"
#include "history/signals.h"
#include "protocols/call.h"
#include "tasks/call_names.h"
#include "tasks/tracker_setup.h"

namespace squall::tasks {

// Turns a call and its reply into what the history keeps of them: no body and no secret.
class CallDescriber {
 public:
  CallDescriber(const TrackerSetup& setup, const history::SignalFinder& signals)
      : setup_(setup), signals_(signals), names_(setup.experiment) {}

  // `live` says that the call is a user's task's, of whose name less may be stored.
  history::CallStart describe(const plan::Dependency& dependency, const plan::CallName& name,
                              const protocols::Request& request, bool live);
  plan::CallName stored_name(const plan::CallName& name, const protocols::Request& request,
                             bool live);
  history::Answered describe_answer(std::uint64_t call, const protocols::Request& request,
                                    const protocols::Reply& reply, bool live);
  // For a call that is left out of the history because it belongs to no task.
  void record_heartbeat(const plan::CallName& name, const protocols::Request& request);

 private:
  history::Operation operation(const plan::CallName& name, const protocols::Request& request,
                               bool live);
  std::optional<history::BodyShape> shape(const protocols::Request& request, std::string_view body,
                                          std::string_view query, bool live);

  const TrackerSetup& setup_;
  const history::SignalFinder& signals_;
  CallNames names_;
  std::set<std::string> heartbeats_;
};

}  // namespace squall::tasks
