#include "relay/socket_front.h"

#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "base/limits.h"
#include "protocols/model_socket.h"
#include "relay/http_session.h"

namespace squall::relay {
namespace socket_front {
namespace {

using protocols::SocketMessage;
using Kind = SocketMessage::Kind;
using End = net::Stream::End;

// One request, with the front's ends of the pipes on either side of its HttpSession.
struct Turn {
  Turn(net::Loop& loop, net::Stream::Owner& front, protocols::SocketTurn begun)
      : state(std::move(begun)), as_client(loop, front), as_server(loop, front) {}

  protocols::SocketTurn state;
  net::Stream as_client;
  net::Stream as_server;
};

class Exchange final : public HttpSession {
 public:
  Exchange(Port& port, const std::shared_ptr<Turn>& turn)
      : HttpSession(port, turn->as_client), turn_(turn) {}

  void drain(bool /*now*/) override {}
  bool expendable() const override { return false; }

 private:
  std::unique_ptr<net::Stream> open_upstream(bool /*shared*/) override {
    auto pipe = std::make_unique<net::Stream>(port_.loop, *this);
    // The turn is gone only if its socket is, and this session is about to hear of that.
    if (const auto turn = turn_.lock()) turn->as_server.join(*pipe);
    return pipe;
  }

  std::weak_ptr<Turn> turn_;
};

// Serves one request at a time. Whatever is neither a request nor its answer passes unchanged.
class Front final : public Session {
 public:
  explicit Front(Port& port) : Session(port, true) {}

  void start(net::Stream& client, std::unique_ptr<net::Stream> upstream,
             const SocketOpening& opening) {
    handshake_ = opening.handshake;
    client_.adopt(client);
    upstream_ = std::move(upstream);
    upstream_->hand_to(*this);
    client_.write(opening.reply_head);
    on_data(*upstream_, opening.from_server);
    on_data(client_, opening.from_client);
  }

  void sweep() override {
    if ((closing_ || client_.peer_finished()) && silence() > limits::request_silence) close();
  }
  void drain(bool now) override {
    if (now && !turn_) close();
  }
  // While a turn waits, its Exchange says so.
  bool awaits_upstream() const override { return pinged_ || unread_; }

 private:
  void on_data(net::Stream& from, std::string_view bytes) override {
    heard_ = port_.loop.now();
    if (closing_) return;
    if (&from == &client_)
      for (auto& message : client_reader_.feed(bytes)) take_from_client(std::move(message));
    else if (&from == upstream_.get())
      for (const auto& message : server_reader_.feed(bytes)) take_from_server(message);
    else if (&from == &turn_->as_server)
      upstream_->write(turn_->state.for_server(bytes));
    else
      client_.write(turn_->state.for_client(bytes));
    advance();
  }

  void on_end(net::Stream& from, End end) override {
    if (&from == &client_) {
      if (end != End::closed || closing_) return close();
      end_turn();
      upstream_->finish();
    } else if (&from == upstream_.get()) {
      server_end_ = end;
      pinged_ = false;
      if (turn_ && turn_->state.awaits_answer()) turn_->as_server.close();
    } else if (&from == &turn_->as_client) {
      // A fault has broken the answer off, unless the server itself has left.
      const bool broken = !turn_->state.is_delivered() && !server_end_ && !server_closed_;
      if (broken) return break_off(end);
      turn_->as_client.close();
    }
    advance();
  }

  void on_drained(net::Stream& /*from*/) override { advance(); }

  void take_from_client(SocketMessage message) {
    pinged_ = pinged_ || message.kind == Kind::ping;
    if (message.kind == Kind::unread) stop_reading();
    if (message.kind == Kind::close) end_turn();
    if (message.kind != Kind::text && message.kind != Kind::binary)
      return upstream_->write(message.bytes);
    waiting_bytes_ += message.bytes.size();
    waiting_.push_back(std::move(message));
  }

  void take_from_server(const SocketMessage& message) {
    pinged_ = pinged_ && message.kind != Kind::pong;
    if (message.kind == Kind::unread) stop_reading();
    server_closed_ = server_closed_ || message.kind == Kind::close;
    const bool awaited = turn_ && turn_->state.awaits_answer();
    if (message.kind == Kind::ping || message.kind == Kind::pong)
      client_.write(message.bytes);
    else if (awaited && message.kind == Kind::text)
      turn_->as_server.write(turn_->state.as_reply(message));
    else
      after_turn_ += message.bytes;
    if (awaited && server_closed_) turn_->as_server.close();
  }

  // From now on the socket is a tunnel.
  void stop_reading() {
    if (std::exchange(unread_, true)) return;
    ++port_.route->counters->opaque;
    end_turn();
    for (const auto& message : std::exchange(waiting_, {})) upstream_->write(message.bytes);
    waiting_bytes_ = 0;
    upstream_->write(client_reader_.give_up());
    after_turn_ += server_reader_.give_up();
  }

  void advance() {
    if (gone()) return;
    // After an injected error, the rest of the real answer is still to come and to be dropped.
    if (turn_ && !turn_->as_client.is_open() &&
        (!turn_->state.awaits_answer() || server_end_ || server_closed_))
      end_turn();
    if (!turn_ || !turn_->state.was_asked()) {
      client_.write(std::exchange(after_turn_, {}));
      if (server_end_) finish(*server_end_);
    }
    if (closing_ && client_.peer_finished() && !client_.congested()) return close();
    if (gone() || closing_) return;
    send_waiting();
    const bool answer_is_backed_up = turn_ && turn_->as_server.congested();
    upstream_->pause(client_.congested() || answer_is_backed_up ||
                     after_turn_.size() > limits::held_reply_bytes);
    client_.pause(upstream_->congested() || waiting_bytes_ > limits::held_reply_bytes);
    if (turn_) turn_->as_client.pause(client_.congested());
  }

  void send_waiting() {
    while (!waiting_.empty() && (!turn_ || turn_->state.was_asked())) {
      const auto& message = waiting_.front();
      if (auto begun = protocols::SocketTurn::begun_by(message)) {
        if (turn_) return;
        turn_ = std::make_shared<Turn>(port_.loop, *this, std::move(*begun));
        add_session<Exchange>(port_, turn_);
        turn_->as_client.write(
            protocols::SocketTurn::as_request(protocols::parse_request(handshake_), message));
      } else {
        upstream_->write(message.bytes);
      }
      waiting_bytes_ -= message.bytes.size();
      waiting_.pop_front();
    }
  }

  // If its Exchange is still there, that sees a client that has given up.
  void end_turn() {
    if (!turn_) return;
    turn_->as_client.reset();
    turn_->as_server.close();
    port_.loop.dispose(std::exchange(turn_, nullptr));
  }

  void break_off(End end) {
    if (end == End::closed) client_.write(protocols::going_away_frame());
    finish(end);
    advance();
  }

  // The client is given time to read what it has been sent, and to close.
  void finish(End end) {
    if (std::exchange(closing_, true)) return;
    end_turn();
    upstream_->close();
    pinged_ = unread_ = false;
    if (end != End::closed && !client_.congested()) {
      client_.reset();
      return close();
    }
    client_.pause(false);
    client_.finish();
  }

  void close() {
    end_turn();
    upstream_->close();
    leave();
  }

  std::unique_ptr<net::Stream> upstream_;
  std::string handshake_;
  protocols::SocketReader client_reader_;
  protocols::SocketReader server_reader_;
  std::shared_ptr<Turn> turn_;
  std::deque<SocketMessage> waiting_;  // of the client's, behind the turn
  std::size_t waiting_bytes_ = 0;
  std::string after_turn_;  // of the server's, which must not overtake the answer
  std::optional<End> server_end_;
  bool server_closed_ = false;  // by a frame
  bool pinged_ = false;         // the client awaits the server's pong
  bool unread_ = false;
  bool closing_ = false;
};

}  // namespace
}  // namespace socket_front

void serve_model_socket(Port& port, net::Stream& client, std::unique_ptr<net::Stream> upstream,
                        const SocketOpening& opening) {
  add_session<socket_front::Front>(port).start(client, std::move(upstream), opening);
}

}  // namespace squall::relay
