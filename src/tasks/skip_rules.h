#pragma once

#include "tasks/open_call.h"
#include "tasks/tracker_part.h"

namespace squall::tasks {

// Decides whether the agent's clock may be moved forward, as far as its calls show. Real servers
// keep real time, so an agent that may be waiting for one to do something is left to wait.
class SkipRules : TrackerPart {
 public:
  explicit SkipRules(const TrackerPart& shared) : TrackerPart(shared) {}

  void requested(const OpenCall& call);
  void answered(const OpenCall& call, const protocols::Reply& reply);
  void ended(const OpenCall& call, const history::CallEnd& end);
  void connection_refused() { last_call_ = LastCall::failed_by_fault; }
  // The agent has talked to a server that is no dependency.
  void heard_unseen_server();
  void skipped(Duration length) { skipped_ += length; }

  // `holds_call`: a fault keeps the agent waiting for a reply.
  bool allow(bool holds_call) const;

 private:
  enum class LastCall { went_well, failed_by_fault, failed_by_itself };

  bool allow_for(const Task& task, bool holds_call) const;

  LastCall last_call_ = LastCall::went_well;
  std::optional<Duration> last_reply_;    // of a real server, to a task
  std::optional<Duration> last_contact_;  // with a real server, for a task or not
  bool bound_to_real_time_ = false;       // by a lease, a signature or a short-lived token
  Duration skipped_{};
};

}  // namespace squall::tasks
