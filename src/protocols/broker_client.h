#pragma once

#include <functional>

#include "base/url.h"
#include "protocols/call.h"

// What squall itself says to a broker. A protocol that holds queues implements BrokerClient, which
// has no socket and no clock; relay/broker_connection.h gives it both.
namespace squall::protocols {

// The queue from which a worker takes its tasks.
struct WorkQueue {
  std::string name;
  bool stream = false;
  std::string field;                    // of a stream's entries, which holds the payload
  std::optional<QueueCommand> receive;  // how the worker was last seen to ask for work
  bool isolated = false;                // only squall's own messages are on it
};

// A copy of a canary's message that the broker may still hold.
struct Leftover {
  Message message;
  bool stream = false;
  std::string group;  // where it is pending: a consumer group, or a key of its library's
  int database = 0;
  std::string task;
  bool sent = true;  // false if the user's producer was not seen to send it
};

class BrokerClient {
 public:
  struct Link {
    virtual ~Link() = default;
    virtual void send(std::string_view bytes) = 0;
    // To another server of the cluster, on a connection that is opened at first use.
    virtual void send_to_peer(const Address& /*peer*/, std::string_view /*bytes*/) {}
    virtual void close() = 0;
    virtual bool closed() const = 0;
    // Puts a new connection in place of this one.
    virtual void reconnect() {}
    // Empty unless squall was given the secret of that signing key.
    virtual std::string secret_of(const std::string& /*key_id*/) { return ""; }
    virtual Duration now() const = 0;
    // Has wake() called at that time, in place of any time given before.
    virtual void wake_at(Duration time) = 0;
  };
  // `failure` is empty if all went well. `id` is the message's, where the broker gives it one.
  using Done = std::function<void(const std::string& failure, const std::string& id)>;
  using Measured = std::function<void(std::int64_t length)>;
  virtual ~BrokerClient() = default;

  virtual void publish(const WorkQueue& queue, const Message& message, Done done) = 0;
  // With `may_search`, other messages may be kept from their workers for a moment.
  virtual void remove(const WorkQueue& queue, const std::vector<Leftover>& leftovers,
                      bool may_search) = 0;
  // Returns a message to the place from which `receive` took it. Calls back only on a failure.
  virtual void put_back(const QueueCommand& receive, const Message& message, const Done& done) = 0;
  // Calls back with how many messages wait, or never if the broker will not say. Returns what it
  // measures, which changes when the worker shows that its queue is somewhere else.
  virtual std::string measure(const WorkQueue& queue, Measured measured) = 0;
  // Calls back only where the carrier leases messages, and the broker tells its settings.
  virtual void inspect(const WorkQueue& /*queue*/,
                       const std::function<void(const LeaseRules&)>& /*inspected*/) {}
  virtual bool idle() const = 0;

  // These come from the link. fail() closes it, and ends all that is under way with that failure.
  virtual void feed(std::string_view bytes) = 0;
  virtual void feed_from_peer(const Address& /*peer*/, std::string_view /*bytes*/) {}
  virtual void wake() {}
  virtual void fail(const std::string& why) = 0;
};

}  // namespace squall::protocols
