#include "protocols/protocol.h"

#include <utility>

namespace squall::protocols {
namespace {

// Any protocol, as bytes. A call is one turn: it begins when the client speaks, and the server's
// next bytes are its reply. What the server did is never known, and nothing is made up in its name.
class TcpCodec final : public Codec {
 public:
  explicit TcpCodec(Sink& sink) : sink_(sink) {}

  void feed(Side from, std::string_view bytes) override {
    from == Side::client ? read_client(bytes) : read_server(bytes);
  }

  void closed(Side side) override { side == Side::client ? sink_.finish() : quiet(); }

  // Many protocols have messages that get no reply, such as a last goodbye.
  void quiet() override { sink_.end(std::exchange(call_, 0), Sink::Ending::ok, "no reply"); }

  // Nothing shows whether a session or a transaction is open, so the connection is never idle.
  Status status() const override { return {.may_await_reply = call_ != 0}; }

 private:
  void read_client(std::string_view bytes) {
    if (cut_off_) return;
    if (std::exchange(last_speaker_, Side::client) == Side::server)
      sink_.count(Sink::Tally::call, 1);
    if (call_ != 0 || sink_.watch() != Watch::everything) return sink_.pass(Side::server, bytes);
    // The bytes are only searched for a task's id, and digested to recognize a retry.
    const auto decision = sink_.begin({.verb = "send", .body = std::string(bytes)});
    cut_off_ = !decision.forwards();
    if (decision.fate == Decision::Fate::refuse) sink_.reply({decision.call}, "", 0us);
    if (decision.forwards()) sink_.forward(call_ = decision.call, bytes);
  }

  void read_server(std::string_view bytes) {
    last_speaker_ = Side::server;
    if (call_ == 0) return sink_.pass(Side::client, bytes);
    sink_.answered(call_, {.result = Reply::Result::unknown});
    sink_.reply({std::exchange(call_, 0)}, std::string(bytes), 0us);
  }

  Sink& sink_;
  CallId call_ = 0;  // that the server has yet to answer
  Side last_speaker_ = Side::server;
  bool cut_off_ = false;  // some bytes were kept from the server, so it must get no later ones
};

}  // namespace

extern const Protocol tcp_protocol{
    .name = "tcp",
    .description = "Any protocol over TCP, as bytes that squall does not read.",
    .schemes = {"tcp"},
    .readable = false,
    .has_heartbeats = true,
    .paced_replies = true,
    .make_codec = [](Sink& sink) -> std::unique_ptr<Codec> {
      return std::make_unique<TcpCodec>(sink);
    },
};

}  // namespace squall::protocols
