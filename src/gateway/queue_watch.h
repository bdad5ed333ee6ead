#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "blast/backlog.h"
#include "gateway/listeners.h"
#include "relay/amqp_client.h"
#include "relay/redis_client.h"

namespace squall::gateway {

// Asks the broker, on a connection of squall's own, how many messages wait in the task's queue. A
// worker that a fault has pinned makes no failing call, so the queue may be the only sign of it.
class QueueWatch {
 public:
  QueueWatch(net::Loop& loop, const Traffic& broker, const plan::Experiment& experiment,
             std::function<bool()> has_treated);

  // Called often. Says why to stop, if the queue has begun to grow.
  std::optional<std::string> check(Duration now);

 private:
  void ask_amqp();
  void ask_redis();
  void answered(std::optional<std::int64_t> length);

  net::Loop& loop_;
  std::shared_ptr<const relay::Route> route_;
  std::shared_ptr<ObservedTraffic> observed_traffic_;
  const plan::Queue& queue_;
  std::function<bool()> has_treated_;
  blast::Backlog backlog_;
  Duration next_question_{};
  std::pair<int, std::vector<std::string>> question_;  // the latest to Redis, with its database
  std::unique_ptr<relay::RedisClient> redis_;
  std::unique_ptr<relay::AmqpClient> amqp_;
};

}  // namespace squall::gateway
