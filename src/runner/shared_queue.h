#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relay/broker_connection.h"
#include "relay/route.h"
#include "runner/waiter.h"
#include "tasks/foreign_work.h"

namespace squall::runner {

// Ensures that other users of a queue lose no message to the worker that squall runs on it.
class SharedQueue {
 public:
  SharedQueue(Waiter& waiter, const history::Log& clock, tasks::ForeignWork& work,
              const std::vector<const relay::Route*>& brokers);

  // Puts back what has been taken from the broker and will not be worked on.
  void return_messages();

  struct Worker {
    std::function<bool()> is_running;
    // Has the proxy review that route's connections, which ends what waits there for a message.
    std::function<void(const relay::Route&)> cancel_receives;
    std::function<void()> stop;
    // Whether it has a receive open that cannot be cancelled, and would outlive it.
    std::function<bool()> polls;
    std::function<void(const std::string&)> tell;  // the user
  };
  // Gives the worker no more messages, waits until it has finished those that it holds, and stops
  // it. One that does not show when it has finished must be quiet for `usual_wait`.
  void stop(const Worker& worker, Duration usual_wait);

  // Set if a message could not be put back.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  struct Broker {
    const relay::Route* route = nullptr;
    relay::BrokerConnection connection;
  };
  void stop_now(const Worker& worker);

  Waiter& waiter_;
  const history::Log& clock_;
  tasks::ForeignWork& work_;
  std::map<std::string, Broker> brokers_;
  std::optional<std::string> failure_;
};

}  // namespace squall::runner
