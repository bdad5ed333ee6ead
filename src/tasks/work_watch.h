#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tasks/open_call.h"
#include "tasks/tracker_part.h"

namespace squall::tasks {

// Knows when a quiet task may still be at work: a failed write may be tried again, and a service
// or a worker may work in the background with nothing to announce the end. For that it learns from
// the controls how the work ends. Its state is in the tasks and the profile.
class WorkWatch : TrackerPart {
 public:
  explicit WorkWatch(const TrackerPart& shared) : TrackerPart(shared) {}

  void call_began(OpenCall& call, const history::CallStart& start);
  void call_done(const OpenCall& call);
  void call_ended(const OpenCall& call, const history::CallEnd& end);
  void connection_refused(Task& task, const plan::Dependency& dependency);

  // Whether the service's reply only acknowledges the task, as far as is known yet.
  bool acknowledges(Task& task, int status, std::string_view body) const;
  // Whether the end of the task's background work can be told with no `success` signal.
  bool can_follow(const Task& task) const;

  // By `deadline` or `real_time_deadline`, whichever comes first as things stand.
  Duration deadline_of(const Task& task) const;
  // Whether only the task's silence will show that it has ended.
  bool ends_in_silence(const Task& task) const;
  // When a task that stays quiet has no more work to come.
  Duration work_awaited_until(const Task& task) const;
  Duration retry_awaited_until(const Task& task) const;
  // Whether the task's last call failed, and it pauses for seconds between attempts.
  bool backs_off(const Task& task) const;

  // Records how a delivery's background work ended, and learns from a control's.
  void conclude(Task& task, bool settled);

 private:
  UsualWork& usual() const { return setup_.profile.work; }
  bool is_first_control(const Task& task) const;
  bool is_complete(const Task& task) const;
  bool has_retry_to_await(const Task& task) const;
  bool may_await_to_deadline(const Task& task) const;
  bool awaits_to_deadline(const Task& task) const;
  Duration retry_awaited_until(const Task& task, bool to_deadline) const;
  Duration longest_silence(const Task& task) const;
  std::optional<infer::Reading::Says> last_words(const Task& task) const;
  history::Background outcome_of(const Task& task) const;
  void learn_from(const Task& control);
};

}  // namespace squall::tasks
