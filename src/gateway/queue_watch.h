#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "blast/backlog.h"
#include "gateway/doors.h"
#include "proxy/amqp_client.h"
#include "proxy/redis_client.h"

namespace squall::gateway {

// Asks the broker, on a connection of squall's own, how many messages wait in the task's queue. A
// worker that a fault has pinned makes no failing call, so the queue may be the only sign of it.
class QueueWatch {
 public:
  QueueWatch(proxy::Loop& loop, const Traffic& broker, const plan::Experiment& experiment,
             std::function<bool()> has_treated);

  // Called often. Says why to stop, if the queue has begun to grow.
  std::optional<std::string> check(Duration now);

 private:
  void ask_amqp();
  void ask_redis();
  void answered(std::optional<std::int64_t> length);

  proxy::Loop& loop_;
  std::shared_ptr<const proxy::Route> route_;
  std::shared_ptr<Sightings> sightings_;
  const plan::Queue& queue_;
  std::function<bool()> has_treated_;
  blast::Backlog backlog_;
  Duration next_question_{};
  std::pair<int, std::vector<std::string>> question_;  // the latest to Redis, with its database
  std::unique_ptr<proxy::RedisClient> redis_;
  std::unique_ptr<proxy::AmqpClient> amqp_;
};

}  // namespace squall::gateway
