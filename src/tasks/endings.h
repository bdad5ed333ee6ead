#pragma once

#include "tasks/lifecycle.h"
#include "tasks/work_watch.h"

namespace squall::tasks {

// What an exit, a reply, a span or another replica's report says about the end of a task.
class Endings : TrackerPart {
 public:
  Endings(const TrackerPart& shared, Lifecycle& lifecycle, Deliveries& deliveries,
          OutputReader& output)
      : TrackerPart(shared), lifecycle_(lifecycle), deliveries_(deliveries), output_(output) {}

  void exited(const std::string& id, history::Exit exit);
  void replied(const std::string& id, int status, std::string_view body);
  void caller_left(const std::string& id);
  bool key_used_again(const std::string& id, bool only_reads);
  void span_ended(const std::string& id, bool failed, Duration took);
  void hear_of(const std::string& id, const history::Body& body);

 private:
  // The task, if it is open and its answer is still to come.
  Task* unanswered(const std::string& id) const;
  void finish(Task& task, bool accepted = false) const;
  void agent_exited(history::Exit exit);

  Lifecycle& lifecycle_;
  Deliveries& deliveries_;
  OutputReader& output_;
  WorkWatch work_{*this};
};

}  // namespace squall::tasks
