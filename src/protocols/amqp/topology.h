#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "protocols/amqp/frames.h"
#include "protocols/codec.h"

namespace squall::protocols::amqp {

// What a queue was declared to do with a message that is rejected or expires.
struct QueueRules {
  bool dead_letters = false;
  std::optional<std::uint64_t> delivery_limit;  // how often it may come back
  std::string dead_letter_exchange;
  std::string dead_letter_key;
  std::optional<Duration> time_to_live;
};

// The queues that have been declared on any connection to one broker.
class Topology final : public SharedState {
 public:
  // The arguments of a queue.declare, and of a queue.bind.
  void declare(Reader arguments);
  void bind(Reader arguments);

  QueueRules rules_of(const std::string& queue) const;

  // A queue that expires its messages into an exchange delays a retry. These give the longest that
  // such a queue may keep a message that is rejected from `queue`, or one that is published.
  std::optional<Duration> delay_after_reject(const std::string& queue) const;
  std::optional<Duration> delay_after_publish(const std::string& exchange, const std::string& key,
                                              const Content& content) const;

 private:
  // An unset `key` may be any.
  std::optional<Duration> longest_delay(const std::string& exchange,
                                        const std::optional<std::string>& key,
                                        std::optional<Duration> expiration) const;

  mutable std::mutex mutex_;
  std::map<std::string, QueueRules> queues_;  // only those that have rules
  // By exchange: each of those queues that is bound to it, with its key.
  std::map<std::string, std::set<std::pair<std::string, std::string>>> bindings_;
  std::size_t binding_count_ = 0;
};

std::shared_ptr<SharedState> make_topology();

}  // namespace squall::protocols::amqp
