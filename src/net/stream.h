#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/destination.h"
#include "net/loop.h"

namespace squall::net {

// A TCP connection, with or without TLS, or one end of a pipe in memory that behaves like one.
// No method calls its owner back; only the loop does.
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
  // Connects to one of the destination's addresses. What is written meanwhile is kept.
  Stream(Loop& loop, Owner& owner, std::shared_ptr<const Destination> destination);
  // Closed, until one of the next three opens it.
  Stream(Loop& loop, Owner& owner);
  ~Stream() override;

  void dial(std::shared_ptr<const Destination> destination, bool offer_http2 = false);
  // Takes over an accepted connection to which nothing has been written.
  void adopt(Stream& from);
  // Makes this the server's end of a pipe. When either end goes, the other first gets all that was
  // written, even if it is paused; but a client that resets takes back what is unread.
  void join(Stream& client);

  bool piped() const { return pipe_ != nullptr; }
  // Both close this end of a pipe. The other finds it `unreachable`, or becomes a connection to
  // the destination, which gets what was not read here.
  void refuse(const std::string& why);
  void divert(std::shared_ptr<const Destination> destination);
  // Whether the TLS handshake chose HTTP/2.
  bool agreed_http2() const;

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
  bool is_open() const { return static_cast<bool>(socket_) || dial_ || pipe_; }
  bool connected() const { return socket_ && !dial_; }
  bool peer_finished() const { return peer_finished_; }
  // Whether another request may be sent on it.
  bool reusable() const {
    return connected() && !hung_up_ && !broken_ && !finishing_ && !congested();
  }
  // Asks the kernel whether data or the end has come, which the loop may not have heard yet.
  bool has_news() const;
  // The destination's, when this was dialled.
  std::uint32_t generation() const { return generation_; }
  // Why it is `unreachable`.
  std::string failure() const;

 private:
  struct Dial;
  struct Pipe {
    Stream* other = nullptr;  // null once it has gone
    std::string unread;
    std::optional<End> end;  // follows what is unread
  };
  void on_events(std::uint32_t events) override;
  void watch();
  void wake();
  void on_dialled(Fd socket);
  void dial_next(std::string why);
  bool finish_dialling();
  std::size_t send(std::string_view first, std::string_view second);
  void flush();
  void pump();
  void end(End how);
  void drop_socket();
  std::size_t send_to_pipe(std::string_view first, std::string_view second);
  void pump_pipe();
  void finish_pipe();
  void leave_pipe(End how);

  Loop& loop_;
  Owner* owner_;
  Fd socket_;
  std::uint32_t generation_ = 0;
  ssl_st* tls_ = nullptr;
  std::unique_ptr<Pipe> pipe_;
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

}  // namespace squall::net
