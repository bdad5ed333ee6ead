#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "proxy/destination.h"
#include "proxy/loop.h"

namespace squall::proxy {

// A TCP connection, with or without TLS. No method calls its owner back; only the loop does.
class Stream final : Loop::Watcher {
 public:
  enum class End { closed, reset, unreachable };
  struct Owner {
    virtual ~Owner() = default;
    // The bytes are good until the call returns.
    virtual void on_data(Stream& from, std::string_view bytes) = 0;
    // After `closed` the stream can still be written to, and a `reset` may follow.
    virtual void on_end(Stream& from, End end) = 0;
    virtual void on_drained(Stream& /*from*/) {}
  };

  // A connection that was accepted.
  Stream(Loop& loop, Owner& owner, Fd socket, ssl_ctx_st* tls);
  // Tries each of the destination's addresses in turn. What is written meanwhile is kept.
  Stream(Loop& loop, Owner& owner, std::shared_ptr<const Destination> destination);
  ~Stream() override;

  void hand_to(Owner& owner) { owner_ = &owner; }

  // Keeps what the socket will not take; the writer should then pause its source.
  void write(std::string_view first, std::string_view second = {});
  bool congested() const { return !unsent_.empty(); }
  void pause(bool paused);
  bool paused() const { return paused_; }

  // Tells the peer that nothing more is coming, once all is sent.
  void finish();
  void close();
  void reset();
  bool is_open() const { return static_cast<bool>(socket_) || dial_; }
  bool connected() const { return socket_ && !dial_; }
  bool peer_finished() const { return peer_finished_; }
  // Whether another request may be sent on it.
  bool reusable() const {
    return connected() && !hung_up_ && !broken_ && !finishing_ && !congested();
  }
  // The destination's, when this was dialled.
  std::uint32_t generation() const { return generation_; }
  // Why it is `unreachable`.
  std::string failure() const;

 private:
  struct Dial;
  void on_events(std::uint32_t events) override;
  void watch();
  void wake();
  void dial_next();
  bool finish_dialling(std::uint32_t events);
  std::size_t send(std::string_view first, std::string_view second);
  void flush();
  void pump();
  void end(End how);
  void drop_socket();

  Loop& loop_;
  Owner* owner_;
  Fd socket_;
  ssl_st* tls_ = nullptr;
  std::uint32_t generation_ = 0;
  std::unique_ptr<Dial> dial_;
  std::unique_ptr<std::string> failure_;
  std::string unsent_;
  std::size_t sent_ = 0;  // of unsent_
  bool accepted_ = false;
  bool readable_ = false;
  bool hung_up_ = false;
  bool peer_finished_ = false;
  bool broken_ = false;
  bool paused_ = false;
  bool finishing_ = false;
  bool woken_ = false;
};

// Closes the stream now, and frees it once the stack has unwound.
void discard(Loop& loop, std::unique_ptr<Stream>& stream);

}  // namespace squall::proxy
