#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "protocols/amqp/call.h"
#include "relay/session.h"

namespace squall::relay {

// Relays AMQP on a connection of the client's own. Channels and consumers are always followed, as
// an experiment may be armed long after they were opened; messages only while one watches.
class AmqpSession final : public Session {
 public:
  AmqpSession(Port& port, Fd socket);
  ~AmqpSession() override;

  void sweep() override;
  void review() override;
  // A connection holds its client's channels and consumers, so no moment to close it is harmless.
  void drain(bool /*now*/) override {}

 private:
  using Outcome = tasks::CallEnd::Outcome;
  using Frame = protocols::amqp::Frame;
  using Method = protocols::amqp::Method;
  using Result = protocols::Reply::Result;

  struct Call {
    std::optional<tasks::CallHandle> handle;
    std::vector<protocols::Message> messages;
    std::string route;  // the exchange and routing key of a mandatory publish
    Outcome outcome = Outcome::ok;
    std::string detail;
    bool forwarded = false;
    bool returned = false;
    bool over = false;  // the agent has seen it end

    faults::Action action() const { return handle ? handle->action : faults::Action{}; }
    void answer(Result result);
    void end(Outcome how, std::optional<Duration> due_in = {});
  };
  using Calls = std::list<Call>;
  struct Piece {
    Duration due;
    std::string bytes;
    Calls calls;
    bool resets = false;
  };
  struct Source {
    std::string queue;
    bool acks = true;
    bool cancelled = false;  // by squall
  };
  struct Publish {
    std::string exchange;
    std::string key;
    bool mandatory = false;
    std::string method;  // its frames, until they have been decided on
    std::string frames;
    protocols::amqp::Content content;
    std::optional<bool> forwards;
  };
  struct Delivery {
    Source source;
    std::uint64_t tag = 0;
    protocols::amqp::Content content;
    std::string frames;  // kept back until it is known whose message this is
  };
  struct Channel {
    std::map<std::string, Source> consumers;
    Source asked;  // by the consume or get that awaits its reply
    std::optional<Publish> publish;
    std::optional<Delivery> delivery;
    std::map<std::uint64_t, protocols::Message> held;  // delivered, and not yet settled
    bool confirms = false;
    bool transacts = false;
    std::uint64_t published = 0;
    // Confirms go by a count of publishes, and the broker's lacks those that a fault kept from it.
    std::vector<std::uint64_t> withheld;
    std::map<std::uint64_t, Calls> unconfirmed;
    Calls uncommitted;
  };

  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_drained(net::Stream& from) override;

  // amqp_session.cpp: the connection.
  void read(protocols::amqp::Framer& framer, std::string_view bytes);
  void give_up_reading();
  void to_broker(std::string_view bytes);
  void to_client(std::string_view bytes);
  void hold(std::list<Piece>& pieces, Piece piece);
  void flush();
  void regulate();
  void lose_client(Outcome outcome);
  void close(Outcome outcome, const std::string& detail = "");
  void end_calls(Outcome outcome, const std::string& detail = "");

  // amqp_channels.cpp: consumers and their deliveries.
  bool watched() const;
  Calls begin(protocols::Request request);
  void from_client(const Frame& frame);
  void from_broker(const Frame& frame);
  void consume(Channel& channel, const Frame& frame);
  void add_consumer(Channel& channel, const std::string& tag);
  void report_receive(const Source& source, std::vector<protocols::Message> messages = {});
  bool delivers(const Source& source) const;
  void cancel_stopped_consumers();
  void take_delivery(Channel& channel, const Frame& frame);
  void settle(Channel& channel, const Frame& frame);
  void requeue_held(Channel& channel);
  void closed_by_broker(Channel& channel, const Frame& frame);
  void drop_channel(std::uint16_t number);

  // amqp_publishes.cpp: publishes and their confirms.
  void begin_publish(Channel& channel, const Frame& frame);
  void continue_publish(Channel& channel, const Frame& frame);
  bool decide_publish(Channel& channel, std::uint16_t number);
  bool send_one_way(Channel& channel, Calls calls, std::string bytes, bool whole = true);
  void break_off(Calls calls);
  void mark_returned(Channel& channel, const Frame& frame);
  void confirm(Channel& channel, const Frame& frame);

  net::Stream upstream_;
  protocols::amqp::Framer from_client_{true};
  protocols::amqp::Framer from_broker_{false};
  std::map<std::uint16_t, Channel> channels_;
  std::map<std::string, protocols::amqp::QueueRules> queues_;
  std::string for_broker_;
  std::string for_client_;
  std::list<Piece> held_for_broker_;
  std::list<Piece> held_for_client_;
  std::size_t held_bytes_ = 0;
  net::Timer timer_;
  bool opaque_ = false;
  bool ending_ = false;  // a reset is on its way, and no further frame of the client's is read
  bool owes_goodbye_ = false;  // a call was reported done as soon as it was sent
  std::optional<Duration> client_lost_;
};

}  // namespace squall::relay
