#pragma once

#include "tasks/foreign_guard.h"
#include "tasks/output_reader.h"
#include "tasks/work_watch.h"

namespace squall::tasks {

// Starts tasks, has them sent again where a fault calls for that, and closes them once they have
// settled: ended, and been quiet for long enough.
class Lifecycle : TrackerPart {
 public:
  Lifecycle(const TrackerPart& shared, Attribution& attribution, const FaultInjector& injector,
            ForeignGuard& foreign, OutputReader& output)
      : TrackerPart(shared),
        attribution_(attribution),
        injector_(injector),
        foreign_(foreign),
        output_(output) {}

  void start(const std::string& id, const history::TaskStart& start,
             std::optional<plan::Mutation> mutation);
  std::optional<Duration> next_due() const;
  std::vector<std::string> close_due(std::size_t most);
  void close(const std::string& id, const history::TaskClose& how);
  void close_all();
  // The clock has just moved this far.
  void skipped(Duration length);

  void resend(const Task& task) { resends_.push_back(task.id); }
  std::vector<std::string> take_resends();

  int turn_of(const std::string& id) const;
  void begin_turn(Task& task);
  void end_conversation(const std::string& id, const history::Gap& why);
  // Whether a live conversation is kept open for its user's next turn.
  bool awaits_user(const Task& task) const;

  bool is_busy(const std::string& id) const;
  void heard_from_all(Duration through, const std::set<std::string>& busy);
  Overlap overlap_of(const std::string& id) const;

 private:
  int index_of(plan::FaultKind kind) const;
  Duration watched_until(const Task& task) const;
  std::optional<Duration> settles_at(const Task& task) const;
  bool goes_into_overtime(Task& task) const;
  Duration last_start_of_turn(const Task& task) const;
  bool next_turn(Task& task);
  bool duplicate(Task& task);
  void excuse_late_duplicate(Task& task);

  Attribution& attribution_;
  const FaultInjector& injector_;
  ForeignGuard& foreign_;
  OutputReader& output_;
  std::vector<std::string> resends_;
  Duration heard_through_ = Duration::max();  // every replica has reported up to this time
  WorkWatch work_{*this};
};

}  // namespace squall::tasks
