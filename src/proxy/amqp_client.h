#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "proxy/stream.h"
#include "wire/amqp.h"
#include "wire/call.h"

namespace squall::proxy {

// squall's own connection to an AMQP broker, signed in as the URL says. Each errand has a channel
// to itself, as an error closes one.
class AmqpClient final : Stream::Owner {
 public:
  // The failure is empty where all went well.
  using Done = std::function<void(const std::string& failure)>;
  AmqpClient(Loop& loop, const std::shared_ptr<const Destination>& destination);
  ~AmqpClient() override;

  // Puts a persistent message on the queue, and waits for the broker to confirm it.
  void publish(const wire::Message& message, Done done);
  // Takes these messages off their queue. AMQP cannot remove one by name, so others that stand
  // before them are received too, and go back to their places.
  void remove(const std::string& queue, std::vector<wire::Message> messages);
  // Calls back with how many messages wait in the queue, or never if the broker will not say.
  using Measured = std::function<void(std::int64_t length)>;
  void measure(const std::string& queue, Measured measured);
  bool idle() const { return errands_.empty(); }
  bool failed() const { return !stream_.is_open(); }

 private:
  struct Errand {
    std::string queue;
    std::vector<wire::Message> messages;
    Done done;  // set for a publish
    Measured measured;
    std::uint16_t channel = 0;
    std::string failure;
    std::uint64_t tag = 0;
    std::optional<wire::amqp::Content> delivery;
    std::optional<Duration> until;
    bool closing = false;
  };
  using Errands = std::list<Errand>;

  void on_data(Stream& from, std::string_view bytes) override;
  void on_end(Stream& from, Stream::End end) override;
  void on_connection(const wire::amqp::Frame& frame);
  void on_channel(Errands::iterator errand, const wire::amqp::Frame& frame);
  void examine(Errand& errand, const wire::amqp::Frame& frame);
  void start_errands();
  void wind_up(Errand& errand);
  void end_searches();
  void fail(const std::string& why);

  Url url_;
  Stream stream_;
  Timer timer_;
  wire::amqp::Framer framer_{false};
  Errands errands_;
  bool open_ = false;
};

}  // namespace squall::proxy
