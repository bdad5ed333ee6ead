#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/destination.h"
#include "net/loop.h"

namespace squall::net {

// Why a destination is unreachable.
struct Failure {
  std::string text;
  bool untrusted = false;  // its TLS certificate did not verify
};

// A TCP connection, with or without TLS, or one end of a pipe in memory that behaves like one.
// No method calls its owner back; only the loop does.
class Stream final : Loop::Watcher {
 public:
  enum class End { closed, reset, unreachable };
  struct Owner {
    virtual ~Owner() = default;
    // The bytes are valid only until the call returns.
    virtual void on_data(Stream& from, std::string_view bytes) = 0;
    // After `closed` the stream can still be written to, and a `reset` may follow.
    virtual void on_end(Stream& from, End end) = 0;
    virtual void on_drained(Stream& /*from*/) {}
  };

  // A connection that was accepted.
  Stream(Loop& loop, Owner& owner, Fd socket, ssl_ctx_st* tls);
  // Connects to one of the destination's addresses. What is written meanwhile is kept.
  Stream(Loop& loop, Owner& owner, std::shared_ptr<const Destination> destination);
  // A closed stream, for dial(), adopt() or join() to open.
  Stream(Loop& loop, Owner& owner);
  ~Stream() override;

  void dial(std::shared_ptr<const Destination> destination, bool offer_http2 = false);
  // Takes over an accepted connection to which nothing has been written.
  void adopt(Stream& from);
  // Makes this the server's end of a pipe. When either end closes, the other still gets all that
  // was written, even while paused. Only a client's reset discards unread bytes.
  void join(Stream& client);

  // Both go over to TLS on a socket that has sent all that was written. What is written during the
  // handshake is kept. An upstream whose handshake fails is `unreachable`.
  void accept_tls(ssl_ctx_st* context);
  void connect_tls(ssl_ctx_st* context, const std::string& host, bool check_host);

  bool piped() const { return pipe_ != nullptr; }
  // Both close this end of a pipe. After refuse(), the other end sees `unreachable`. After
  // divert(), it connects to the destination and sends there the bytes that this end had not read.
  void refuse(const Failure& why);
  void divert(std::shared_ptr<const Destination> destination);
  // Whether the TLS handshake chose HTTP/2.
  bool agreed_http2() const;

  void hand_to(Owner& owner) { owner_ = &owner; }

  // Buffers what the socket will not take. While congested(), the writer should pause its source.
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
  // Asks the kernel whether data or a close has arrived that the loop has not yet reported.
  bool has_pending_input() const;
  // Destination::generation() at the time of dialling.
  std::uint32_t generation() const { return generation_; }
  // Why it is `unreachable`.
  Failure failure() const;

 private:
  struct Dial;
  struct Pipe {
    Stream* other = nullptr;  // null once the other end has closed
    std::string unread;
    std::optional<End> end;  // reported after the unread bytes
  };
  void on_events(std::uint32_t events) override;
  void watch();
  void wake();
  void on_dialled(Fd socket);
  void dial_next(std::string why);
  bool finish_dialling();
  bool begin_handshake(ssl_ctx_st* context);
  bool finish_handshake();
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
  std::unique_ptr<Failure> failure_;
  std::string unsent_;
  std::size_t sent_ = 0;  // how much of unsent_ has already been sent
  bool accepted_ = false;
  bool handshaking_ = false;  // in the middle of the connection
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
