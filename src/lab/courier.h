#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "lab/running.h"
#include "proxy/amqp_client.h"
#include "proxy/http_client.h"
#include "proxy/redis_client.h"
#include "tasks/tracker.h"

namespace squall::lab {

// A canary as the queue will hold it, unless a producer wraps it.
wire::Message message_for(const plan::Plan& plan, const plan::Queue& queue, const std::string& id,
                          const std::string& payload);

// Takes canaries to a service or a queue, and clears away what they leave in the queue. It holds
// the tracker's mutex whenever it uses the tracker, so its callers must not.
class Courier {
 public:
  struct Addresses {
    std::shared_ptr<const proxy::Destination> destination;  // the service, or the broker
    plan::Pairs producer_env;
    std::optional<wire::QueueCommand> receive;  // how the worker was last seen to ask for work
    bool carries_live_tasks = false;
  };
  Courier(const plan::Plan& plan, const plan::Task& task, proxy::Loop& loop,
          tasks::Tracker& tracker, const Redactor& redactor, Addresses addresses);

  // Called before a reply is reported, so that what the agent printed comes first.
  std::function<void()> before_reply;

  void send(const std::string& id, const std::string& payload);
  // Sends the tasks that the tracker wants sent once more.
  void resend();
  // The task is no longer watched: a request that is still open is abandoned.
  void forget(const std::string& id);
  void remove_leftovers();
  bool idle() const { return (!broker_ || broker_->idle()) && (!amqp_ || amqp_->idle()); }

 private:
  void post(const std::string& id, const std::string& payload);
  void push(const std::string& id, const std::string& payload);
  void publish(const wire::Message& message);
  void produce(const std::string& id, const std::string& payload);
  void undeliverable(const std::string& id, const std::string& reason, std::string advice);
  void remove_from_redis(const tasks::Copy& copy);
  bool on_amqp() const;
  proxy::RedisClient& broker();
  proxy::AmqpClient& amqp();

  const plan::Plan& plan_;
  const plan::Task& task_;
  proxy::Loop& loop_;
  tasks::Tracker& tracker_;
  const Redactor& redactor_;
  Addresses addresses_;
  std::map<std::string, std::string> payloads_;
  std::map<std::string, std::unique_ptr<proxy::HttpClient>> requests_;
  std::map<std::string, std::unique_ptr<Running>> producers_;
  std::unique_ptr<proxy::RedisClient> broker_;
  std::unique_ptr<proxy::AmqpClient> amqp_;
};

}  // namespace squall::lab
