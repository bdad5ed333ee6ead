#pragma once

#include <list>
#include <memory>

#include "relay/http2_stream.h"
#include "relay/session.h"

struct nghttp2_session;

namespace squall::relay {

// One HTTP/2 connection, to a client or to an upstream: `client_` is its socket either way.
class Http2Link : public Session, net::Loop::Watcher {
 public:
  ~Http2Link() override;

  Port& port() const { return port_; }
  nghttp2_session* session() const { return session_; }
  // Whether its peer is a client.
  bool serves() const { return serves_; }
  // Sends what nghttp2 has queued, in one write for all that this turn of the loop adds.
  void send_soon();
  void remove(Http2Stream& stream, std::optional<std::uint32_t> code);
  // A client's stream has its head, and needs someone at the other end of its pipe.
  virtual void on_request(Http2Stream& /*stream*/) {}

  void sweep() override;

 protected:
  Http2Link(Port& port, bool serves);

  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_drained(net::Stream& from) override;

  virtual void on_settings() {}
  // The peer broke the protocol, on one stream or on all.
  virtual void on_violation() {}
  // Comes before each sending, and returns whether that may go ahead.
  virtual bool prepare() { return true; }
  virtual void on_closing() {}

  Http2Stream& add(std::int32_t id, std::shared_ptr<Http2Extras> extras);
  // Takes no new stream, and closes when those that are open have ended.
  void go_away(std::uint32_t code);
  void close();
  bool closing() const { return closing_; }

  std::list<std::unique_ptr<Http2Stream>> streams_;
  Duration used_;  // when a stream last ended

 private:
  struct Callbacks;
  void on_events(std::uint32_t events) override;
  void stop();

  nghttp2_session* session_ = nullptr;
  std::optional<Duration> fields_began_;  // while a header block is open
  bool serves_;
  bool woken_ = false;
  bool going_away_ = false;
  bool closing_ = false;
};

}  // namespace squall::relay
