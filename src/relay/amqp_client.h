#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "net/stream.h"
#include "protocols/amqp/frames.h"
#include "protocols/call.h"

namespace squall::relay {

// squall's own connection to an AMQP broker, signed in as the URL says. Each step has a channel
// to itself, as an error closes one.
class AmqpClient final : net::Stream::Owner {
 public:
  // The failure is empty where all went well.
  using Done = std::function<void(const std::string& failure)>;
  AmqpClient(net::Loop& loop, const std::shared_ptr<const net::Destination>& destination);
  ~AmqpClient() override;

  // Puts a persistent message on the queue, and waits for the broker to confirm it.
  void publish(const protocols::Message& message, Done done);
  // Takes these messages off their queue. AMQP cannot remove one by name, so others that stand
  // before them are received too, and go back to their places.
  void remove(const std::string& queue, std::vector<protocols::Message> messages);
  // Calls back with how many messages wait in the queue, or never if the broker will not say.
  using Measured = std::function<void(std::int64_t length)>;
  void measure(const std::string& queue, Measured measured);
  bool idle() const { return steps_.empty(); }
  bool failed() const { return !stream_.is_open(); }

 private:
  struct Step {
    std::string queue;
    std::vector<protocols::Message> messages;
    Done done;  // set for a publish
    Measured measured;
    std::uint16_t channel = 0;
    std::string failure;
    std::uint64_t tag = 0;
    std::optional<protocols::amqp::Content> delivery;
    std::optional<Duration> until;
    bool closing = false;
  };
  using Steps = std::list<Step>;

  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_connection(const protocols::amqp::Frame& frame);
  void on_channel(Steps::iterator step, const protocols::amqp::Frame& frame);
  void examine(Step& step, const protocols::amqp::Frame& frame);
  void start_steps();
  void wind_up(Step& step);
  void end_searches();
  void fail(const std::string& why);

  Url url_;
  net::Stream stream_;
  net::Timer timer_;
  protocols::amqp::Framer framer_{false};
  Steps steps_;
  bool open_ = false;
};

}  // namespace squall::relay
