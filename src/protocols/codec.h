#pragma once

#include <memory>

#include "base/url.h"
#include "protocols/call.h"

// A codec reads one connection's bytes, finds the calls in them, and pairs each with its reply. It
// has no socket and no clock. It tells a Sink what it finds, and the sink carries out the faults.
namespace squall::protocols {

enum class Side { client, server };
constexpr Side other_than(Side side) { return side == Side::client ? Side::server : Side::client; }

// Which calls a codec must parse. A blocking receive may be answered long after it was sent, when
// an experiment has been armed meanwhile, so a queue's receives are watched all the time.
enum class Watch { nothing, receives, everything };

// 0 stands for a call that no experiment follows. Every method of a sink accepts it.
using CallId = std::uint64_t;

// What a codec has to do with a request.
struct Decision {
  enum class Fate {
    forward,  // send it to the server
    refuse,   // keep it from the server, and reply with `refusal` in the protocol's own words
    hang      // keep it from the server, and never reply
  };
  CallId call = 0;
  Fate fate = Fate::forward;
  Refusal refusal;
  bool resets = false;    // the sink will reset the connection in place of sending the reply
  bool treated = false;   // it belongs to a task in the treatment group
  bool restarts = false;  // the sink will kill the agent once it hears that the call is done

  bool forwards() const { return fate == Fate::forward; }
};

// How squall secures the two sides of a connection that begins in plain text and asks for TLS.
struct NegotiatedTls {
  // `as_client`: squall asks the upstream for TLS if a client asks squall.
  enum class Use { never, as_client, preferred, required };
  enum class Check { nothing, chain, host };
  Use use = Use::as_client;
  Check check = Check::nothing;  // of the upstream's certificate
  std::string ca, cert, key;     // paths of PEM files; the last two identify squall to the upstream
  bool offered = false;          // to clients, even if the upstream has none
};

// What a protocol's codecs remember across the connections to one dependency, on any thread.
struct SharedState {
  virtual ~SharedState() = default;
};

class Sink {
 public:
  enum class Tally { call, not_understood, error, rejection };
  enum class Ending { ok, failed, abandoned };
  virtual ~Sink() = default;

  virtual Watch watch() = 0;
  // What Protocol::make_shared_state made for this dependency.
  virtual SharedState& shared_state() = 0;
  // Adds to the dependency's counters, which the gateway's stop rules read.
  virtual void count(Tally tally, std::uint64_t amount) = 0;

  // Sends bytes after all that a fault is holding back. Those given to feed() are not copied.
  virtual void pass(Side to, std::string_view bytes) = 0;
  // Sends bytes ahead of all that a fault is holding back.
  virtual void overtake(Side to, std::string_view bytes) = 0;
  // Tells the server that nothing more is coming.
  virtual void finish() = 0;

  // These three serve a protocol that negotiates TLS.
  virtual NegotiatedTls tls_settings() { return {}; }
  // All that is passed to that side from now on, and all that it sends, is encrypted.
  virtual void start_tls(Side /*with*/) {}
  // The upstream cannot be used as its URL demands.
  virtual void unreachable(const std::string& /*why*/) {}

  // For a protocol that `names_peers`: where the client is to find that server of the cluster.
  // Nothing if squall cannot stand in front of it.
  virtual std::optional<Address> address_of_peer(int /*node*/, const Address& server) {
    return server;
  }
  // Asked when the client has closed the connection: whether it is an agent of squall's own, and
  // was not driven off by a fault.
  virtual bool client_has_ended() { return false; }

  // A call's life, in order. It is over after reply(), end(), or send_one_way() with `once_sent`.
  virtual Decision begin(Request request) = 0;
  // What a producer's message must be replaced with, if a fault corrupts it.
  virtual std::optional<std::string> corrupted_message(CallId call) = 0;
  virtual void forward(CallId call, std::string_view bytes) = 0;
  // For a request that gets no reply, whatever its fate. `once_sent` is its result if the server's
  // having it is enough; otherwise answered() and end() follow.
  virtual void send_one_way(CallId call, std::string bytes, std::optional<Reply> once_sent) = 0;
  // What the server's reply, or the codec's refusal, means. After one that is `provisional` this
  // must be called again, even if the call is over.
  virtual void answered(CallId call, const Reply& reply) = 0;
  // What the reply's payload must be replaced with, if a fault corrupts it.
  virtual std::optional<std::string> corrupted_reply(CallId call, std::string_view payload) = 0;
  // The bytes that answer these calls, to be sent no sooner than `wait` from now.
  virtual void reply(std::vector<CallId> calls, std::string bytes, Duration wait) = 0;
  // The call will get no reply of its own.
  virtual void end(CallId call, Ending ending, const std::string& detail) = 0;
  // Records something that has already happened, and that no fault can change.
  virtual void observe(Request request, const Reply& reply) = 0;

  // False if the worker must get no more messages from this receive.
  virtual bool delivers(const QueueCommand& receive) = 0;
  // False, only if `can_withhold`, means that the worker must not get these messages.
  virtual bool hands_over(const QueueCommand& receive, const std::vector<Message>& messages,
                          bool can_withhold) = 0;
  virtual Substitute substitute(const Message& /*logged*/) { return {}; }
};

class Codec {
 public:
  struct Status {
    bool idle = false;             // closing the connection now would harm no call
    bool full = false;             // no more requests may be read until some are answered
    bool amid_request = false;     // the client has sent part of a request
    bool amid_reply = false;       // the client has been passed part of a reply
    bool any_order = false;        // replies may overtake each other
    bool may_await_reply = false;  // a client that finishes sending now has not given up
  };
  enum class Damage { error, garbage, ping };
  virtual ~Codec() = default;

  // The bytes come in any pieces. Whatever the codec does not understand it passes unchanged.
  virtual void feed(Side from, std::string_view bytes) = 0;
  // That side will send nothing more. After the client, the codec must see to Sink::finish().
  virtual void closed(Side side) = 0;
  // What Sink::delivers() says may have changed.
  virtual void review() {}
  // Both sides have been silent for a while, and no fault is waiting for a reply.
  virtual void quiet() {}
  virtual Status status() const = 0;
  // What a `stream` fault sends in place of this reply, in a protocol to which that fault applies.
  virtual std::string damaged(std::string_view reply, Damage /*how*/) const {
    return std::string(reply);
  }
};

}  // namespace squall::protocols
