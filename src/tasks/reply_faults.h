#pragma once

#include "tasks/open_call.h"
#include "tasks/tracker_part.h"

namespace squall::tasks {

// The faults that wait for a call's reply, and what the agent does with an answer that was cut.
class ReplyFaults : TrackerPart {
 public:
  explicit ReplyFaults(const TrackerPart& shared) : TrackerPart(shared) {}

  // The fault of this kind that waits for the call's reply, or null.
  const plan::Fault* awaiting(const OpenCall& call, plan::FaultKind kind) const;
  // That fault has done its work. The mode is the fault's own unless one is given.
  void fired(OpenCall& call, plan::FaultKind kind, std::optional<history::FaultMode> mode = {});
  // What `model`, `corrupt` and `stale-read` faults put in the body's place.
  std::optional<std::string> rewritten(OpenCall& call, std::string_view body);
  // Keeps what those faults will need later: the model's last tool call, and sample replies.
  void learn(const OpenCall& call, const protocols::Reply& reply);

  void left_unfinished(const OpenCall& call, const protocols::ModelAnswer& turn);
  // Records whether the call carries part of an unfinished answer.
  void look_for_unfinished(const OpenCall& call, const history::CallStart& start);

 private:
  std::optional<std::string> stale(OpenCall& call);
  std::optional<std::string> corrupted(OpenCall& call, std::string_view body);
  std::optional<std::string> altered_answer(OpenCall& call, std::string_view body);
  void remember_tool_call(const OpenCall& call, std::string_view body);
};

}  // namespace squall::tasks
