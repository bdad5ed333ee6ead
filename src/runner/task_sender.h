#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "net/http_client.h"
#include "relay/broker_connection.h"
#include "runner/conversation.h"
#include "runner/overlapping_copies.h"
#include "runner/running_process.h"
#include "runner/task_request.h"
#include "tasks/tracker.h"

namespace squall::runner {

// The queue as a broker client takes it.
protocols::WorkQueue work_queue(const plan::Queue& queue,
                                std::optional<protocols::QueueCommand> receive);

// A canary as the queue will hold it, unless a producer wraps it.
protocols::Message message_for(const plan::Plan& plan, const plan::Queue& queue,
                               const std::string& id, const std::string& payload);

// Keeps what the next turn needs of a reply, or else ends the conversation.
void carry_over(Conversation& conversation, tasks::Tracker& tracker, const plan::Pairs& fields,
                std::string_view body);

// Takes canaries to a service or a queue, and clears away what they leave in the queue.
class TaskSender {
 public:
  struct Addresses {
    std::shared_ptr<const net::Destination> destination;  // the service, or the broker
    plan::Pairs producer_env;
    std::optional<protocols::QueueCommand> receive;  // how the worker was last seen to ask for work
    bool carries_live_tasks = false;
    std::shared_ptr<relay::Keyring> keyring;  // of the broker's route
  };
  TaskSender(const plan::Plan& plan, const plan::Task& task, net::Loop& loop,
             tasks::Tracker& tracker, const Redactor& redactor, Addresses addresses);

  // Called before a reply is reported, so that what the agent printed comes first.
  std::function<void()> before_reply;
  // Has the last word on how `enqueue` is started.
  std::function<void(process::Spec&)> prepare = [](process::Spec& /*spec*/) {};

  void send(const std::string& id, const std::string& payload);
  void send(const std::shared_ptr<Conversation>& conversation);
  // Sends the tasks that the tracker wants sent once more, or taken to their next turn.
  void resend();
  // The task is no longer watched: a request that is still open is abandoned.
  void forget(const std::string& id);
  void remove_leftovers();
  bool idle() const { return !broker_ || broker_->idle(); }

 private:
  void post(const std::shared_ptr<Conversation>& conversation);
  void publish(const std::string& id, const protocols::Message& message);
  void produce(const std::string& id, const std::string& payload);
  void undeliverable(const std::string& id, const std::string& reason, std::string advice,
                     history::Gap::Kind kind = history::Gap::Kind::other);

  const plan::Plan& plan_;
  const plan::Task& task_;
  net::Loop& loop_;
  tasks::Tracker& tracker_;
  const Redactor& redactor_;
  Addresses addresses_;
  std::map<std::string, std::shared_ptr<Conversation>> conversations_;
  std::map<std::string, std::unique_ptr<TaskRequest>> requests_;
  std::multimap<std::string, std::unique_ptr<RunningProcess>> producers_;
  std::optional<relay::BrokerConnection> broker_;
  OverlappingCopies copies_{loop_, tracker_};
};

}  // namespace squall::runner
