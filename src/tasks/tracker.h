#pragma once

#include <mutex>

#include "tasks/call_table.h"
#include "tasks/endings.h"

namespace squall::tasks {

// Follows the tasks of one trial, or of one experiment on the gateway, and writes their history.
// It does no I/O. Any thread may call it: each method locks, and passes the call on to one part.
class Tracker : public TrackerHooks {
 public:
  explicit Tracker(const TrackerSetup& setup) : setup_(setup) {}

  // Tasks. `mutation` is what a `corrupt` fault does to this task's replies, in place of the
  // setup's.
  void start(const std::string& id, const history::TaskStart& start,
             std::optional<plan::Mutation> mutation = {}) {
    locked(lifecycle_)->start(id, start, mutation);
  }
  bool is_open(const std::string& id) const { return locked(tasks_)->find_open(id) != nullptr; }
  bool all_closed() const { return locked(tasks_)->open().empty(); }
  // Stops watching the tasks that have settled or reached their deadline, and returns their ids.
  std::vector<std::string> close_due(std::size_t most = limits::load_tasks) {
    return locked(lifecycle_)->close_due(most);
  }
  // When close_due() will next have something to do, if nothing happens first.
  std::optional<Duration> next_due() const { return locked(lifecycle_)->next_due(); }
  void close(const std::string& id, const history::TaskClose& how) {
    locked(lifecycle_)->close(id, how);
  }
  void close_all() { locked(lifecycle_)->close_all(); }
  // The tasks that are to be sent, or run, once more, or for their next turn.
  std::vector<std::string> take_resends() { return locked(lifecycle_)->take_resends(); }
  Overlap overlap_of(const std::string& id) const { return locked(lifecycle_)->overlap_of(id); }
  // The turn that the task's conversation has reached, from 1.
  int turn_of(const std::string& id) const { return locked(lifecycle_)->turn_of(id); }
  // The current turn is the task's last. For a control, `why` is a mistake in the file.
  void end_conversation(const std::string& id, const history::Gap& why) {
    locked(lifecycle_)->end_conversation(id, why);
  }
  void learn_secret(std::string_view secret) const { setup_.redactor.learn(secret); }
  void lift() { locked(injector_)->lift(); }
  // From now on nothing is recorded, and what the setup refers to may be destroyed.
  void retire() { locked(recorder_)->retire(); }
  bool retired() const { return locked(recorder_)->retired(); }
  void note(const std::string& id, history::Body body) {
    locked(recorder_)->note(id, std::move(body));
  }

  // What the agent says. `id` is empty where one process serves every task.
  void output(const std::string& id, infer::OutputStream stream, std::string_view lines);
  std::vector<std::string> last_lines() const { return locked(output_)->last_lines(); }
  void exited(const std::string& id, history::Exit exit) {
    locked(endings_)->exited(id, std::move(exit));
  }
  // Status 0: the connection ended with no whole reply.
  void replied(const std::string& id, int status, std::string_view body) {
    locked(endings_)->replied(id, status, body);
  }
  // For the driver that asks the model of `task.reader`.
  std::optional<UnreadAnswer> take_unread() { return locked(output_)->take_unread(); }
  void read_by_model(const std::string& id, const history::Reading& reading);
  // The user hung up before the reply, so what became of the task cannot be seen.
  void caller_left(const std::string& id) { locked(endings_)->caller_left(id); }
  // Another request has reached the agent under this live task's key. Returns whether it is
  // followed, as the task's next turn.
  bool key_used_again(const std::string& id, bool only_reads) {
    return locked(endings_)->key_used_again(id, only_reads);
  }
  void span_ended(const std::string& id, bool failed, Duration took) {
    locked(endings_)->span_ended(id, failed, took);
  }

  // Calls, which CallHandle explains. Nothing comes back for one that does not concern the trial.
  std::optional<BegunCall> begin(const plan::Dependency& dependency, protocols::Request request,
                                 const std::string& owner = "", bool may_fault = true) {
    return locked(calls_)->begin(dependency, std::move(request), owner, may_fault);
  }
  void answered(std::uint64_t id, const protocols::Reply& reply) {
    locked(calls_)->answered(id, reply);
  }
  std::optional<std::string> rewritten(std::uint64_t id, std::string_view body);
  std::optional<std::string> corrupt_entry(std::uint64_t id);
  void fired(std::uint64_t id, plan::FaultKind kind);
  void left_unfinished(std::uint64_t id, const protocols::ModelAnswer& turn);
  void ended(history::CallEnd end) { locked(calls_)->ended(std::move(end)); }
  void forget(std::uint64_t id) { locked(calls_)->forget(id); }
  Release release_of(std::uint64_t id) const { return locked(calls_)->release_of(id); }
  // Makes this trial the control that shows how the upstreams refuse a token.
  void spoil_tokens() { locked(calls_)->spoil_tokens(); }

  // The agent's own commands and files. Each gives the call to begin, if it counts as one.
  std::optional<protocols::Request> local_command(const plan::Dependency& dependency,
                                                  const infer::Arguments& arguments) {
    return locked(calls_)->local_calls().command(dependency, arguments);
  }
  std::optional<protocols::Request> local_write(const plan::Dependency& dependency,
                                                const std::string& path) {
    return locked(calls_)->local_calls().write(dependency, path);
  }

  // Skipping the agent's waits, by the rules of SkipRules.
  bool may_skip() { return locked(calls_)->skip_rules().allow(calls_.holds_any()); }
  void heard_unseen_server() { locked(calls_)->skip_rules().heard_unseen_server(); }
  void skipped(Duration length) {
    locked(calls_)->skip_rules().skipped(length);
    locked(lifecycle_)->skipped(length);
  }

  // Outages that take a port or a service down for everyone.
  bool wants_down(std::size_t fault, bool sees_refusals) const {
    return locked(injector_)->wants_down(fault, sees_refusals);
  }
  int times_fired(std::size_t fault) const { return locked(injector_)->times_fired(fault); }
  void refused(const plan::Dependency& dependency, std::size_t fault) {
    locked(calls_)->refused(dependency, fault);
  }
  void refusing_unseen(std::size_t fault) { locked(injector_)->refusing_unseen(fault); }

  // The queue.
  void enqueued(const std::string& id, const protocols::Message& message) {
    locked(deliveries_)->enqueued(id, message);
  }
  void learn(const protocols::LeaseRules& rules) { locked(deliveries_)->learn(rules); }
  std::optional<protocols::LeaseRules> lease_rules() const {
    return locked(deliveries_)->lease_rules();
  }
  // Whether squall will put this payload into the message that `enqueue` makes of the clean one.
  bool corrupts_on_entry(const std::string& id, const std::string& payload) {
    return locked(deliveries_)->corrupts_on_entry(id, payload);
  }
  // Whether squall will send the clean payload to a log, and have the worker get this one.
  bool corrupts_on_delivery(const std::string& id, const std::string& payload) {
    return locked(deliveries_)->corrupts_on_delivery(id, payload);
  }
  protocols::Substitute substitute(const protocols::Message& message) {
    return locked(deliveries_)->substitute(message);
  }
  // What the broker still holds of the closed canaries, which is then forgotten.
  std::vector<QueuedCopy> take_leftovers() { return locked(deliveries_)->take_leftovers(); }
  std::optional<protocols::QueueCommand> receiving() const { return locked(foreign_)->receiving(); }
  bool hands_over(const std::string& dependency, const protocols::QueueCommand& receive,
                  const std::vector<protocols::Message>& messages, bool can_withhold) {
    return locked(foreign_)->hands_over(dependency, receive, messages, can_withhold);
  }
  bool withholds(const protocols::Message& message) const {
    return locked(foreign_)->withholds(message);
  }
  // Not locked: for an agent that squall started, where one thread does everything.
  ForeignWork& foreign_work() { return foreign_.work(); }

  // For a fleet's leader, which sees no calls. What it hears of is not recorded again.
  void hear_of(const std::string& id, const history::Body& body) {
    locked(endings_)->hear_of(id, body);
  }
  void heard_from_all(Duration through, const std::set<std::string>& busy) {
    locked(lifecycle_)->heard_from_all(through, busy);
  }
  // For a member: whether the task may be at work here, so that the leader must not close it.
  bool is_busy(const std::string& id) const { return locked(lifecycle_)->is_busy(id); }

 private:
  using Lock = std::unique_lock<std::recursive_mutex>;
  // A pointer to a part, which holds the lock until the end of the expression.
  template <class Part>
  struct Locked {
    Lock lock;
    Part* part;
    Part* operator->() const { return part; }
  };
  template <class Part>
  Locked<Part> locked(Part& part) const {
    return {lock(), &part};
  }
  // Admission keeps its budget under this lock too, and holds it over several calls.
  friend class Admission;
  Lock lock() const { return Lock(mutex_); }

  mutable std::recursive_mutex mutex_;  // a hook may call the tracker
  TrackerSetup setup_;
  TaskTable tasks_{setup_};
  Recorder recorder_{setup_};
  const TrackerPart shared_{setup_, *this, tasks_, recorder_};
  history::SignalFinder signals_{setup_.rules()};
  Attribution attribution_{shared_, signals_};
  OutputReader output_{setup_, signals_, recorder_,
                       [this](std::string_view line) { return attribution_.owner_of_line(line); }};
  FaultInjector injector_{shared_};
  ReplyFaults replies_{shared_};
  Deliveries deliveries_{shared_, attribution_};
  ForeignGuard foreign_{shared_, attribution_, injector_, deliveries_};
  CallTable calls_{shared_, signals_, attribution_, injector_, replies_, deliveries_, foreign_};
  Lifecycle lifecycle_{shared_, attribution_, injector_, foreign_, output_};
  Endings endings_{shared_, lifecycle_, deliveries_, output_};
};

}  // namespace squall::tasks
