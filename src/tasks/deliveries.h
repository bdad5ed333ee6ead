#pragma once

#include "tasks/attribution.h"
#include "tasks/open_call.h"
#include "tasks/work_watch.h"

namespace squall::tasks {

// Follows each task's message through the broker, and records the steps: its delivery, and then its
// ack, requeue, reject or move to the dead-letter queue.
class Deliveries : TrackerPart {
 public:
  Deliveries(const TrackerPart& shared, Attribution& attribution)
      : TrackerPart(shared), attribution_(attribution) {}

  void enqueued(const std::string& id, const protocols::Message& message);
  bool corrupts_on_entry(const std::string& id, const std::string& payload);
  std::vector<QueuedCopy> take_leftovers();
  Task* owner_of(const protocols::Message& message) const;

  void learn(const protocols::LeaseRules& rules) { lease_rules_ = rules; }
  const std::optional<protocols::LeaseRules>& lease_rules() const { return lease_rules_; }

  // Where the carrier is a log; in deliveries_logged.cpp.
  bool corrupts_on_delivery(const std::string& id, const std::string& payload);
  protocols::Substitute substitute(const protocols::Message& message);

  // The three moments of a call that has a queue command. The first returns whether the call is
  // part of some task's work, and sets `call.task` where the message shows which.
  bool command_begins(OpenCall& call);
  void command_forwarded(const OpenCall& call);
  void command_answered(const OpenCall& call, const protocols::Reply& reply);

  // What a step means for its task. This does not record it.
  void apply(Task& task, history::QueueStep step);

 private:
  bool on_broker(const OpenCall& call) const;
  bool on_task_queue(const OpenCall& call) const;
  bool is_named_by_fault(const OpenCall& call) const;
  Task* holder_of(const protocols::Message& message) const;
  void put(Task& task, protocols::Message message, const protocols::QueueCommand& push);
  void step(Task& task, history::QueueStep step);

  void asks_for_work(const protocols::QueueCommand& receive);
  bool is_producer(OpenCall& call);
  void pushed(const OpenCall& call, protocols::Message message);
  void received(const protocols::QueueCommand& receive, const protocols::Message& message);
  void moved(const protocols::QueueCommand& receive, const protocols::Message& message);
  void delivered(Task& task, const protocols::QueueCommand& receive,
                 const protocols::Message& message);
  void settled(protocols::QueueCommand::Kind kind, const protocols::Message& message);
  void result_stored(const protocols::Message& message, bool succeeded);

  // Where the carrier leases messages; in deliveries_leased.cpp.
  void leased_command_answered(const OpenCall& call, const protocols::Reply& reply);
  void name_copy(Task& task, const protocols::Message& sent);
  void sent_to_task_queue(const OpenCall& call, const protocols::Message& sent);
  std::optional<Duration> begin_lease(Task& task, const protocols::Message& message);
  void extend_lease(const protocols::Message& message);
  void end_lease(protocols::QueueCommand::Kind kind, const protocols::Message& message);
  void review_leases(const std::vector<protocols::Message>& delivered);

  // Where the carrier is a log.
  void name_record(Task& task, const std::string& id);
  Task* sender_of(const protocols::Message& record) const;

  Attribution& attribution_;
  std::optional<protocols::LeaseRules> lease_rules_;
  std::map<std::string, Task*> by_id_;  // of jobs and of deliveries, where the carrier names them
  const protocols::Carrier* carrier_ = &protocols::plain_carrier;  // of the latest delivery
  std::optional<std::uint64_t> events_at_receive_;  // the recorder's count after a `receive` step
  WorkWatch work_{*this};
};

}  // namespace squall::tasks
