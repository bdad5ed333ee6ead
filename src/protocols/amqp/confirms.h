#pragma once

#include <map>

#include "protocols/amqp/frames.h"
#include "protocols/codec.h"

namespace squall::protocols::amqp {

// One channel's publisher confirms. A confirm names a publish by its number on the channel. The
// broker's count lacks the publishes that a fault kept from it, so its confirms are renumbered.
class Confirms {
 public:
  struct Publish {
    Decision decision;
    std::vector<Message> messages;
    std::string route;  // the exchange and routing key, if the publish is mandatory
    bool returned = false;
  };

  Confirms(Sink& sink, std::uint16_t channel) : sink_(sink), channel_(channel) {}

  // For every publish, watched or not.
  void count() { ++published_; }
  bool full() const;
  // Follows the publish that was counted last.
  void add(Publish publish);
  // Nacks the refused publishes. The client must not be in the middle of a message on this channel.
  void send_nacks();
  // The broker returns a mandatory message that no queue took, and then confirms it all the same.
  void mark_returned(const std::string& route);
  // Takes the broker's basic.ack or basic.nack.
  void confirm(const Frame& frame);
  // The channel has closed. `over_a_publish` if the broker closed it because of one.
  void end(Sink::Ending ending, const std::string& detail = "", bool over_a_publish = false);

 private:
  Sink& sink_;
  std::uint16_t channel_;
  std::uint64_t published_ = 0;
  std::vector<std::uint64_t> withheld_;  // the client's numbers, ascending
  std::map<std::uint64_t, Publish> unconfirmed_;
  std::map<std::uint64_t, CallId> refused_;  // and not yet nacked
};

}  // namespace squall::protocols::amqp
