#pragma once

#include <list>
#include <map>

#include "faults/reply_schedule.h"
#include "protocols/codec.h"
#include "relay/proxy.h"
#include "relay/session.h"

namespace squall::relay {

// Moves one connection's bytes through its protocol's codec, asks the policy about each call that
// the codec finds, and carries out the faults. Every protocol but HTTP is served by this class.
class Relay final : public Session, protocols::Sink {
 public:
  // For a protocol that names peers: who listens for them, and at which host this client finds it.
  struct Cluster {
    PeerListeners* listeners = nullptr;
    std::string host;
  };
  // Connects to `server`, which is the route's upstream or one of its peers.
  Relay(Port& port, Fd client, std::shared_ptr<const net::Destination> server, Cluster cluster);
  Relay(Port& port, Fd client, ServerProcess server);

  void sweep() override;
  void drain(bool now) override;
  void review() override;
  bool awaits_upstream() const override;

 private:
  using CallId = protocols::CallId;
  using Side = protocols::Side;
  using Outcome = tasks::CallEnd::Outcome;
  struct Call {
    tasks::CallHandle handle;
    tasks::CallEnd end;  // as it will be reported if the client gets the reply
    Duration due{};      // of the reply
    std::optional<protocols::Reply> once_sent;
    bool awaited = false;      // the server has it, and has yet to answer
    bool reported = false;     // the policy has been told of its end
    bool provisional = false;  // so is its result, and it is kept until it gets the final one
    bool over = false;         // it is kept only for that
  };
  // Bytes that wait for their time, and the calls that end when they are sent.
  struct Piece {
    Duration due{};
    std::string bytes;
    std::vector<CallId> calls;
    bool resets = false;
    bool repeats = false;  // it is a ping, which ends no call
  };
  // Bytes on their way to one side. Those that are ready go out in one write: `copied`, then `run`.
  struct Outbox {
    std::list<Piece> held;
    std::size_t held_bytes = 0;
    std::string copied;
    std::string_view run;  // within `input_`
  };
  struct PacedReply {
    CallId call = 0;
    faults::ReplySchedule schedule;
    bool closing = false;  // the server has closed the connection
  };

  // The connection, in relay.cpp.
  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_drained(net::Stream& /*from*/) override { flush(); }
  protocols::SharedState& shared_state() override { return *port_.route->codec_state; }
  void count(Tally tally, std::uint64_t amount) override;
  void pass(Side to, std::string_view bytes) override;
  void overtake(Side to, std::string_view bytes) override;
  void finish() override;
  protocols::NegotiatedTls tls_settings() override;
  void start_tls(Side with) override;
  void unreachable(const std::string& why) override;
  std::optional<Address> address_of_peer(int node, const Address& server) override;
  Outbox& outbox(Side to) { return to == Side::client ? to_client_ : to_server_; }
  net::Stream& server_input() { return kill_ ? process_input_ : server_; }
  void hold(Side to, Piece piece);
  void release(Side to);
  void write_out();
  void flush();
  void regulate();
  void lose_client(Outcome outcome);
  void close(Outcome outcome, const net::Failure& failure = {});

  // Calls and their faults, in relay_calls.cpp.
  protocols::Watch watch() override;
  protocols::Decision begin(protocols::Request request) override;
  std::optional<std::string> corrupted_message(CallId id) override;
  void forward(CallId id, std::string_view bytes) override;
  void send_one_way(CallId id, std::string bytes,
                    std::optional<protocols::Reply> once_sent) override;
  void answered(CallId id, const protocols::Reply& reply) override;
  std::optional<std::string> corrupted_reply(CallId id, std::string_view payload) override;
  void reply(std::vector<CallId> ids, std::string bytes, Duration wait) override;
  void end(CallId id, Ending ending, const std::string& detail) override;
  void observe(protocols::Request request, const protocols::Reply& reply) override;
  bool delivers(const protocols::QueueCommand& receive) override;
  bool hands_over(const protocols::QueueCommand& receive,
                  const std::vector<protocols::Message>& messages, bool can_withhold) override;
  protocols::Substitute substitute(const protocols::Message& logged) override;
  bool client_has_ended() override;
  Call* find(CallId id);
  bool break_stream(Call& call, Piece& piece);
  void complete(Side to, const Piece& piece);
  static void report_end(Call& call);
  void report_open_calls(Outcome outcome, const net::Failure& failure = {});

  // The `network` fault, in relay_network.cpp.
  void start_pacing(CallId id);
  void send_paced();
  void end_pacing();

  std::unique_ptr<protocols::Codec> codec_;
  net::Stream server_;
  net::Stream process_input_{port_.loop, *this};
  std::function<void()> kill_;
  Cluster cluster_;
  net::Timer timer_{port_.loop, [this] { flush(); }};
  std::string_view input_;  // what the codec is being fed
  Outbox to_client_;
  Outbox to_server_;
  std::unique_ptr<PacedReply> paced_;
  std::map<CallId, Call> calls_;
  CallId last_call_ = 0;
  enum class Reset { none, due, done } reset_ = Reset::none;  // by a fault
  bool client_lost_ = false;                                  // it sends nothing more
  bool abandoned_ = false;                                    // it awaits no reply either
  bool draining_ = false;
  bool spoke_last_ = false;  // to the server
};

}  // namespace squall::relay
