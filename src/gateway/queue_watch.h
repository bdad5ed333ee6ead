#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "blast/backlog.h"
#include "gateway/listeners.h"
#include "relay/broker_connection.h"

namespace squall::gateway {

// Asks the broker, on a connection of squall's own, how many messages wait in the task's queue. A
// worker that is stuck on a fault makes no failing call, so only its queue may show the harm.
class QueueWatch {
 public:
  QueueWatch(net::Loop& loop, const Traffic& broker, const plan::Experiment& experiment,
             std::function<bool()> has_treated);

  // Called once, if the queue leases its messages.
  std::function<void(const protocols::LeaseRules&)> on_lease_rules;

  // Called often. Says why to stop, if the queue has begun to grow.
  std::optional<std::string> check(Duration now);

 private:
  void ask();

  relay::BrokerConnection broker_;
  std::shared_ptr<ObservedTraffic> observed_traffic_;
  const plan::Queue& queue_;
  std::function<bool()> has_treated_;
  blast::Backlog backlog_;
  Duration next_question_{};
  std::string subject_;  // what the latest question measured
};

}  // namespace squall::gateway
