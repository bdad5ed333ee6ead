#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/redact.h"
#include "faults/fault.h"
#include "history/log.h"
#include "plan/plan.h"
#include "protocols/call.h"
#include "tasks/agent_profile.h"
#include "tasks/call_describer.h"
#include "tasks/call_handle.h"
#include "tasks/foreign_work.h"
#include "tasks/output_reader.h"
#include "tasks/signals.h"
#include "tasks/task.h"

namespace squall::tasks {

struct BegunCall {
  std::uint64_t call = 0;
  faults::Action action;
  bool treated = false;
};

// Follows the tasks of one trial, or of one experiment on the gateway, and writes their history.
// It does no I/O and no locking: where threads share it, they hold `mutex`.
class Tracker {
 public:
  explicit Tracker(const TrackerSetup& scope);
  std::mutex mutex;

  // Called when a port or a service may have to go down or come back, before the agent can know.
  std::function<void()> on_outage_change;
  // Kills the task's process, or with no id all the agent's, and reports the exits before it
  // returns.
  std::function<void(const std::string& id)> on_restart;
  // Gives the id of a task started for a message that squall did not send, if it is to be followed.
  std::function<std::optional<std::string>(const protocols::Message&)> on_foreign_message;

  // Tasks.
  // `mutation` is what a fault that corrupts replies does to this task's, in place of the scope's.
  void start(const std::string& id, const history::TaskStart& start,
             std::optional<plan::Mutation> mutation = {});
  bool is_open(const std::string& id) const;
  // Stops watching the tasks that have settled or reached their deadline, and returns their ids.
  std::vector<std::string> close_due(std::size_t most = limits::load_tasks);
  void close(const std::string& id, const history::TaskClose& how);
  void close_all();
  bool all_closed() const;
  // When close_due() will next have something to do, if nothing happens first.
  std::optional<Duration> next_due() const;
  // The tasks that are to be sent, or run, once more.
  std::vector<std::string> take_resends();
  void lift();
  // From now on nothing is recorded, and nothing in the scope is touched.
  void retire() {
    retired_ = true;
    recorder_.retire();
  }
  bool retired() const { return retired_; }
  void note(const std::string& id, history::Body body) { recorder_.note(id, std::move(body)); }

  // What the agent says. `id` is empty where one process serves every task.
  void output(const std::string& id, infer::OutputStream stream, std::string_view lines);
  void exited(const std::string& id, history::Exit exit);
  // Status 0: the connection ended with no whole reply.
  void replied(const std::string& id, int status, std::string_view body);
  // The user hung up before the reply, so what became of the task cannot be seen.
  void caller_left(const std::string& id);
  // Another request has reached the agent under this live task's key.
  void key_used_again(const std::string& id, bool only_reads);
  void span_ended(const std::string& id, bool failed, Duration took);
  std::vector<std::string> last_lines() const { return output_.last_lines(); }

  // Calls. Nothing comes back for a call that is no concern of the trial's.
  std::optional<BegunCall> begin(const plan::Dependency& dependency, protocols::Request request,
                                 const std::string& owner = "", bool may_fault = true);
  void answered(std::uint64_t call, const protocols::Reply& reply);
  std::optional<std::string> rewritten(std::uint64_t call, std::string_view body);
  // A fault that waited for the reply has done its work. `mode` is the fault's own unless given.
  void fired(std::uint64_t call, plan::FaultKind kind, std::optional<history::FaultMode> mode = {});
  void left_unfinished(std::uint64_t call, const protocols::ModelAnswer& turn);
  void ended(history::CallEnd end);
  // Nothing more will be heard of the call.
  void forget(std::uint64_t call);
  Release release_of(std::uint64_t call) const;

  // Outages that take a port or a service down for everyone.
  bool wants_down(std::size_t fault, bool sees_refusals) const;
  int times_fired(std::size_t fault) const;
  void refused(const plan::Dependency& dependency, std::size_t fault);
  void refusing_unseen(std::size_t fault);

  // In a fleet, for a member, which sees some of a task's calls.
  void fault_until(Duration time);
  void allow_faults(const std::string& id, bool allowed);
  std::vector<faults::Progress>& progress_of(const std::string& id);
  bool is_busy(const std::string& id);
  // What the broker holds of the task is another replica's to clear away.
  void forget_message(const std::string& id);
  // And for the leader, which sees none. What it hears of is not recorded again.
  void hear_of(const std::string& id, const history::Body& body);
  void heard_from_all(Duration through, const std::set<std::string>& busy);

  // The queue.
  void enqueued(const std::string& id, const protocols::Message& message);
  // Whether squall will put this payload into the message that `enqueue` makes of the clean one.
  bool corrupts_on_entry(const std::string& id, const std::string& payload);
  // The message that such a call is to send in place of its own.
  std::optional<std::string> corrupt_entry(std::uint64_t call);
  // The worker's latest request for work, once it has no stranger's message in hand.
  const protocols::QueueCommand* receiving() const;
  // What the broker still holds of these tasks, which is then forgotten.
  std::vector<QueuedCopy> take_leftovers();

  // In the lab, the messages that squall did not send.
  ForeignWork& foreign_work() { return foreign_; }
  // As Desk::hands_over().
  bool hands_over(const std::string& dependency, const protocols::QueueCommand& receive,
                  const std::vector<protocols::Message>& messages, bool can_withhold);

 private:
  struct OpenCall {
    Task* task = nullptr;
    plan::CallName name;
    protocols::Request request;
    Duration began{};
    std::string normalized_digest;
    std::string exact;
    std::optional<history::Signal::Kind> says;
    bool recorded = false;
    bool holds_task = false;  // the task is not settled while this is open
    bool matters_when_abandoned = false;
    bool late = false;  // begun after its task had ended
    bool held = false;  // an MCP call that a fault keeps waiting
    bool over = false;
    faults::Action action;
    std::optional<Duration> answered;
    std::optional<protocols::QueueCommand> takes_work;  // by a command that is no known receive
    std::vector<std::size_t> awaiting;                  // the faults that wait for its reply
    Task* produces = nullptr;                           // it is `enqueue` sending this task
    std::optional<std::string> corrupt_entry;           // what it is to send
    std::optional<history::CallEnd::Outcome> cut_as;    // how it ends, its process being killed
  };

  const plan::Task& rules() const { return scope_.experiment.task; }
  bool faulting() const { return !lifted_ && !retired_ && scope_.log.now() < scope_.until; }
  Task* find(std::string_view id);
  Task* named_in(std::string_view text);
  Task* only_in_flight();
  Task* unattributed_if_active();
  bool has_ended(const Task& task) const;
  Duration retry_awaited_until(const Task& task) const;
  std::optional<Duration> settles_at(const Task& task) const;
  void record(Task& task, history::Body body);
  void signal(Task& task, history::Signal said) { recorder_.signal(task, std::move(said)); }

  Task* owner_of(const plan::CallName& name, const protocols::Request& request);
  bool is_heartbeat(const plan::CallName& name, const protocols::Request& request);
  bool is_shared(const protocols::Request& request) const;
  bool has_had_its_faults(Task& task);
  faults::Action inject(std::uint64_t id, OpenCall& call);
  void let_go(OpenCall& call);

  const plan::Fault* awaiting(const OpenCall& call, plan::FaultKind kind) const;
  std::optional<std::string> corrupted(std::uint64_t id, OpenCall& call, std::string_view body);
  std::optional<std::string> altered_answer(std::uint64_t id, OpenCall& call,
                                            std::string_view body);
  void remember_tool_call(OpenCall& call, std::string_view body);
  void look_for_unfinished(Task& task, const history::CallStart& start,
                           const protocols::Request& request);

  bool rpc_begins(OpenCall& call);
  bool session_is_dead(const OpenCall& call) const;
  void learn_tools(const OpenCall& call, const protocols::Reply& reply);
  void supersede(const OpenCall& retry);
  void give_up(std::uint64_t id, OpenCall& call);

  bool duplicate(Task& task);
  void excuse_late_duplicate(Task& task);
  void replied_to_duplicate(Task& task, int status);
  void restart_after(std::uint64_t id, OpenCall& call);

  bool is_task_queue(const plan::CallName& name, const protocols::QueueCommand& command) const;
  Task* sender_of(const protocols::Message& message);
  bool queue_command_begins(OpenCall& call);
  void requeueing(OpenCall& call);
  void queue_command_answered(OpenCall& call, const protocols::Reply& reply);
  void received(const protocols::QueueCommand& command, const protocols::Message& message);
  void asks_for_work(const protocols::QueueCommand& command, bool ready = true);
  void delivered(Task& task, bool acks);
  void step(Task& task, history::QueueStep step);

  bool may_take_foreign_work() const;
  void follow_foreign_work(OpenCall& call);
  void took_by_other_means(const OpenCall& call, const protocols::Reply& reply);
  bool may_be_foreign_work(const OpenCall& call);
  void lift_for_foreign_work();
  bool close_if_starved(Task& task);

  Task* job_owner(const protocols::Message& message);
  Task* holder_of(const OpenCall& call, const protocols::Message& message);
  void add_job(Task& task, const protocols::Message& message,
               const protocols::QueueCommand& command);
  bool job_produced(OpenCall& call);
  bool job_command_begins(OpenCall& call);
  void job_requeueing(OpenCall& call);
  void job_command_answered(OpenCall& call, const protocols::Reply& reply);
  void job_pushed(OpenCall& call, protocols::Message message);
  void job_delivered(Task& task, const protocols::QueueCommand& command,
                     const protocols::Message& message);
  void settle_jobs(OpenCall& call);
  void result_stored(const std::string& job, bool succeeded);
  void job_step(Task& task, history::QueueStep step);

  TrackerSetup scope_;
  SignalFinder signals_;
  Recorder recorder_{scope_};
  CallDescriber describer_{scope_, signals_};
  OutputReader output_{scope_, signals_, recorder_, [this](std::string_view line) {
                         auto* task = named_in(line);
                         if (task == nullptr) task = only_in_flight();
                         return task != nullptr ? task : unattributed_if_active();
                       }};
  ForeignWork foreign_{scope_.log, scope_.profile};
  std::deque<Task> tasks_;
  std::map<std::string, Task*, std::less<>> by_id_;
  std::map<std::string, Task*> by_job_;  // by the ids of messages and of their deliveries
  std::vector<Task*> open_;
  std::vector<std::string> resends_;
  Task unattributed_;  // stands for the calls and lines that are nobody's
  std::map<std::uint64_t, OpenCall> calls_;
  std::uint64_t last_call_ = 0;
  std::map<std::string, Duration> idle_calls_;
  std::set<std::string> asked_when_idle_;
  std::set<std::pair<std::string, std::string>> dead_sessions_;  // with their dependencies
  std::optional<protocols::QueueCommand> receive_;
  std::optional<std::uint64_t> last_receive_;
  std::optional<Duration> foreign_active_at_;
  bool on_celery_ = false;
  Duration heard_through_ = Duration::max();
  bool replicating_ = false;
  bool sees_a_part_ = false;
  bool guessing_ = true;
  bool agent_gone_ = false;
  bool lifted_ = false;
  bool retired_ = false;
};

}  // namespace squall::tasks
