#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "blast/budget.h"
#include "blast/recent_keys.h"
#include "tasks/call_policy.h"
#include "tasks/tracker.h"

namespace squall::tasks {

// The name of the dependency that stands for requests to the agent itself.
inline constexpr std::string_view entry_name = "task";

// Whether live tasks start only when the worker is handed their message, and never at a call.
bool begins_at_delivery(const plan::Experiment& experiment);

// Admits tasks to one armed experiment. The I/O threads and the gateway's own share it; every
// public method locks for itself. It has no lock of its own: the tracker's covers the budget too.
class Admission {
 public:
  Admission(std::shared_ptr<const plan::Plan> plan, const plan::Experiment& experiment,
            Redactor& redactor, std::uint64_t seed, std::function<Duration()> clock);
  virtual ~Admission();

  const plan::Experiment& experiment() const { return experiment_; }
  bool is_behind_proxy() const { return plan_->has_front(); }
  Duration now() const { return log_.now(); }
  Tracker& tracker() { return *tracker_; }

  // Whether claims() may be true of the key. It takes no lock, and is false for most keys.
  bool considers(std::string_view key) const;
  // Whether the key is, or has been, a task of this experiment.
  bool knows(std::string_view key);
  // Whether claims() would be true now. If not, the key is turned away for good.
  bool may_claim(std::string_view key, bool at_entry, const protocols::Head& request);
  // Whether the key is a task of this experiment, taking it in if it may.
  bool claims(std::string_view key, bool at_entry, const protocols::Head& request);
  virtual std::unique_ptr<FleetBarrier> turn_for(std::string_view /*key*/) { return nullptr; }
  bool concerns(const plan::Dependency& dependency) const;
  // Both move from `request` only if they give a handle.
  std::optional<CallHandle> begin(const plan::Dependency& dependency, std::string_view key,
                                  const protocols::Head& head, protocols::Request& request);
  std::optional<CallHandle> begin_command(const plan::Dependency& dependency,
                                          protocols::Request& request);
  void span_ended(const std::string& trace, bool failed, Duration took);

  // While requests that entered before arming are open, a call with a new key may be from the
  // middle of one, and starts no task.
  std::atomic<bool> older_tasks_open = false;
  // No task is taken in until `abort.command` and `abort.prometheus` have first said that all is
  // well.
  std::atomic<bool> awaits_all_clear = false;
  // Nor until untreated traffic has been measured, so that harm to it can be noticed.
  std::atomic<bool> awaits_baseline = false;
  bool is_waiting() const { return awaits_all_clear || awaits_baseline; }
  // Keeps out the tasks that began before arming: the keys that `seen` holds at `now`.
  void exclude(blast::RecentKeys& seen, Duration now);
  // Whether any task has been taken into the treatment, here or at another replica.
  bool has_treated();

  // A treated canary needs a place in the budget; a control canary does not.
  bool start_canary(const std::string& id, const history::TaskStart& start,
                    std::optional<plan::Mutation> mutation);
  // For a fleet's leader, whose live tasks arrive at the other replicas.
  int room(blast::Cohort cohort);
  bool reserve(blast::Cohort cohort);
  void refund(blast::Cohort cohort);
  void start_reserved(const std::string& id, blast::Cohort cohort, bool fronted);
  void learn(const JobProfile& more);
  void learn(const protocols::LeaseRules& rules) { tracker_->learn(rules); }
  JobProfile job_profile() const;
  // The task has been judged. `faulted_for` is how long it took, if it met the fault; a live task
  // that did not uses up none of `max_tasks`.
  void release(const std::string& id, std::optional<Duration> faulted_for);
  void count_bad(const std::string& why);
  // These pass on to blast::Budget.
  void observe(const blast::Aftermath& aftermath);
  void wind_up(const std::string& reason);
  void stop(blast::Stop stop);
  void overrule(const std::string& reason);
  // Keeps every task that is open now from being judged.
  void lose_sight(const history::Gap& gap);

  struct TracePlace {
    std::string trace;
    std::string parent;  // a span's id; empty if it is not known
  };
  // For a treated task, only the first call counts.
  void saw_trace(const std::string& id, const TracePlace& place);
  std::optional<TracePlace> trace_of(const std::string& id) const;

  struct Progress {
    history::Events events;  // since the last time
    std::optional<blast::Stop> stop;
    int treated = 0;
    int controls = 0;
    int open = 0;
    int bad = 0;
  };
  // Closes the tasks that are due, and lifts the fault if the experiment has stopped.
  Progress advance();
  // Closes whatever is open, ends the history, and returns the rest of it.
  history::Events finish();

 protected:
  struct Place {
    blast::Cohort cohort;
    std::string key;
    bool canary = false;
    std::size_t traces = 0;
  };

  [[nodiscard]] Tracker::Lock lock() const { return tracker_->lock(); }

  // These expect the lock to be held.
  Task& tracked(const std::string& id) { return *tracker_->tasks_.find(id); }
  // For a fleet's member, whose faults lapse unless the leader renews them.
  void fault_until(Duration time);
  virtual std::string index_of(std::string_view key) const { return std::string(key); }
  virtual bool has_room(blast::Cohort cohort) { return budget_.has_room(cohort, now()); }
  virtual const std::string* take_in(std::string_view key, blast::Cohort cohort, bool fronted);
  // Whether that part of the text is a whole word, and so may be a key.
  static bool stands_alone(std::string_view text, std::size_t at, std::size_t size);
  static bool mentions(std::string_view text, std::string_view key);
  static history::Group group_of(blast::Cohort cohort);
  // The task whose key is somewhere in the text, where only the digests of keys are known.
  virtual const std::string* mentioned_by_digest(std::string_view /*text*/) { return nullptr; }
  const std::string* task_of(std::string_view key);
  bool is_eligible(std::string_view key, bool fronted, const protocols::Head* request);
  bool seen_before_arming(blast::RecentKeys::Hash key) const;
  const std::string* admit(std::string_view key, bool fronted, const protocols::Head* request);
  void start_live(const std::string& id, const Place& place, bool fronted);
  CallHandle handle_for(const BegunCall& begun);

  std::shared_ptr<const plan::Plan> plan_;
  const plan::Experiment& experiment_;
  const plan::BlastRadius& radius_;
  Redactor& redactor_;
  std::uint64_t seed_;
  history::Log log_;
  AgentProfile profile_;
  std::shared_ptr<Tracker> tracker_;
  blast::Budget budget_;
  // A task that was turned away stays out for all its calls.
  std::optional<blast::RecentKeys> declined_;
  std::unique_ptr<const blast::RecentKeys> before_arming_;
  std::map<std::string, std::string, std::less<>> tasks_;   // by the index of its key
  std::map<std::string, std::string, std::less<>> traces_;  // the task of each trace
  std::map<std::string, Place> places_;                     // of tasks not yet judged
  std::map<std::string, TracePlace> treated_traces_;        // by task
  blast::Aftermath aftermath_;
  bool older_tasks_elsewhere_ = false;
  bool treated_elsewhere_ = false;
};

}  // namespace squall::tasks
