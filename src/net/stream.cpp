#include "net/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "base/limits.h"
#include "net/connector.h"

namespace squall::net {
namespace {

// Bounded, so that one fast sender cannot starve the thread's other connections.
constexpr int reads_per_turn = 8;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

bool tls_would_block(SSL* tls, int result) {
  const int error = SSL_get_error(tls, result);
  return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

}  // namespace

struct Stream::Dial {
  Dial(Stream& stream, std::shared_ptr<const Destination> to)
      : destination(std::move(to)),
        connector(stream.loop_, destination->resolved(),
                  [&stream](Fd socket) { stream.on_dialled(std::move(socket)); }),
        handshake(stream.loop_, [&stream] { stream.dial_next("connecting timed out"); }) {}

  std::shared_ptr<const Destination> destination;
  Connector connector;
  Timer handshake;
  bool offer_http2 = false;
  bool failed = false;
  std::optional<Failure> untrusted;  // says more than the failure of any later address
};

Stream::Stream(Loop& loop, Owner& owner, Fd socket, ssl_ctx_st* tls)
    : loop_(loop), owner_(&owner), socket_(std::move(socket)), accepted_(true) {
  if (tls != nullptr) {
    tls_ = SSL_new(tls);
    SSL_set_fd(tls_, socket_.get());
    SSL_set_accept_state(tls_);
  }
  watch();
}

Stream::Stream(Loop& loop, Owner& owner, std::shared_ptr<const Destination> destination)
    : Stream(loop, owner) {
  dial(std::move(destination));
}

Stream::Stream(Loop& loop, Owner& owner) : loop_(loop), owner_(&owner) {}

Stream::~Stream() { close(); }

void Stream::dial(std::shared_ptr<const Destination> destination, bool offer_http2) {
  generation_ = destination->generation();
  dial_ = std::make_unique<Dial>(*this, std::move(destination));
  dial_->offer_http2 = offer_http2;
}

void Stream::adopt(Stream& from) {
  loop_.remove(from.socket_.get(), from);
  socket_ = std::move(from.socket_);
  tls_ = std::exchange(from.tls_, nullptr);
  accepted_ = true;
  watch();
  // TLS may have read ahead, and epoll knows nothing of that.
  wake();
}

bool Stream::agreed_http2() const { return tls_ != nullptr && chose_http2(tls_); }

// Edge-triggered, so that a connection costs no system call but its reads and writes.
void Stream::watch() {
  if (loop_.add(socket_.get(), *this, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET)) return;
  broken_ = true;
  wake();
}

void Stream::wake() {
  if (!std::exchange(woken_, true)) loop_.again(*this);
}

void Stream::on_dialled(Fd socket) {
  socket_ = std::move(socket);
  dial_->failed = !socket_;
  if (dial_->failed) return wake();
  watch();
  auto* context = dial_->destination->tls();
  if (context == nullptr) return;
  tls_ = SSL_new(context);
  SSL_set_fd(tls_, socket_.get());
  expect_host(tls_, dial_->destination->url().address.host);
  if (dial_->offer_http2) ask_for_http2(tls_);
  dial_->handshake.after(limits::connect);
}

void Stream::dial_next(std::string why) {
  drop_socket();
  dial_->handshake.cancel();
  dial_->connector.reject(std::move(why));
}

bool Stream::finish_dialling() {
  if (dial_->failed) {
    failure_ =
        std::make_unique<Failure>(dial_->untrusted.value_or(Failure{dial_->connector.failure()}));
    end(End::unreachable);
    return false;
  }
  if (!socket_) return false;
  if (tls_ != nullptr) {
    ERR_clear_error();
    if (const int result = SSL_connect(tls_); result != 1) {
      if (tls_would_block(tls_, result)) return false;
      const auto why = handshake_failure(tls_);
      if (SSL_get_verify_result(tls_) != X509_V_OK) dial_->untrusted = {why, true};
      dial_next(why);
      return false;
    }
  }
  dial_.reset();
  return true;
}

bool Stream::begin_handshake(ssl_ctx_st* context) {
  if (!connected() || tls_ != nullptr) return false;
  tls_ = SSL_new(context);
  SSL_set_fd(tls_, socket_.get());
  handshaking_ = true;
  readable_ = false;
  wake();
  return true;
}

void Stream::accept_tls(ssl_ctx_st* context) {
  if (begin_handshake(context)) SSL_set_accept_state(tls_);
}

void Stream::connect_tls(ssl_ctx_st* context, const std::string& host, bool check_host) {
  if (!begin_handshake(context)) return;
  SSL_set_connect_state(tls_);
  check_host ? expect_host(tls_, host) : name_server(tls_, host);
}

bool Stream::finish_handshake() {
  ERR_clear_error();
  const int result = SSL_do_handshake(tls_);
  if (result != 1 && tls_would_block(tls_, result)) return false;
  handshaking_ = false;
  if (result == 1) return true;
  failure_ = std::make_unique<Failure>(
      Failure{handshake_failure(tls_), SSL_get_verify_result(tls_) != X509_V_OK});
  end(accepted_ ? End::reset : End::unreachable);
  return false;
}

void Stream::on_events(std::uint32_t events) {
  if (events == 0) woken_ = false;
  const bool was_dialling = dial_ != nullptr;
  if (was_dialling && !finish_dialling()) return;
  if (!socket_) return pump_pipe();
  hung_up_ = hung_up_ || (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
  if (handshaking_ && !finish_handshake()) return;
  readable_ = readable_ || hung_up_ || (events & EPOLLIN) != 0 || tls_ != nullptr;
  if (congested() || was_dialling) flush();
  pump();
  // An upstream that stops reading may still have sent a reply, so its stream is read to the end
  // first. A client's stream ends at once.
  const bool failed = broken_ || (events & EPOLLERR) != 0;
  if (socket_ && failed && (accepted_ || peer_finished_)) end(End::reset);
}

std::size_t Stream::send(std::string_view first, std::string_view second) {
  if (tls_ != nullptr) {
    if (!second.empty()) return send(std::string(first).append(second), {});
    std::size_t total = 0;
    while (total < first.size()) {
      std::size_t taken = 0;
      ERR_clear_error();
      if (SSL_write_ex(tls_, first.data() + total, first.size() - total, &taken) != 1) {
        broken_ = !tls_would_block(tls_, 0);
        break;
      }
      total += taken;
    }
    return total;
  }
  if (pipe_) return send_to_pipe(first, second);
  ssize_t taken = 0;
  if (second.empty()) {
    taken = ::send(socket_.get(), first.data(), first.size(), MSG_NOSIGNAL);
  } else {
    std::array<iovec, 2> parts{{{const_cast<char*>(first.data()), first.size()},
                                {const_cast<char*>(second.data()), second.size()}}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    taken = sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  }
  if (taken < 0) broken_ = !would_block();
  return static_cast<std::size_t>(std::max<ssize_t>(taken, 0));
}

void Stream::write(std::string_view first, std::string_view second) {
  if (broken_ || finishing_ || !is_open()) return;
  if (first.empty()) first = std::exchange(second, {});
  if (first.empty()) return;
  if (first.end() == second.begin())
    first = {first.data(), first.size() + std::exchange(second, {}).size()};
  if (!congested() && !dial_ && !handshaking_) {
    const auto taken = send(first, second);
    if (taken == first.size() + second.size()) return;
    if (broken_) return wake();
    second.remove_prefix(taken - std::min(taken, first.size()));
    first.remove_prefix(std::min(taken, first.size()));
  }
  unsent_.append(first).append(second);
}

void Stream::flush() {
  if (congested()) sent_ += send(std::string_view(unsent_).substr(sent_), {});
  if (sent_ < unsent_.size() && !broken_) return;
  std::string().swap(unsent_);
  sent_ = 0;
  if (std::exchange(finishing_, false)) finish();
  owner_->on_drained(*this);
}

void Stream::pump() {
  const auto buffer = loop_.buffer();
  for (int reads = 0; socket_ && readable_ && !paused_ && !peer_finished_; ++reads) {
    if (reads == reads_per_turn) return wake();
    std::size_t size = 0;
    bool failed = false;
    if (tls_ == nullptr) {
      const auto result = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      size = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
      failed = result < 0 && !would_block();
      peer_finished_ = result == 0;
      // A short read has emptied the socket. Another is needed only to see a pending end of stream.
      readable_ = size == buffer.size() || (hung_up_ && size > 0);
    } else {
      ERR_clear_error();
      readable_ = SSL_read_ex(tls_, buffer.data(), buffer.size(), &size) == 1;
      peer_finished_ = !readable_ && SSL_get_error(tls_, 0) == SSL_ERROR_ZERO_RETURN;
      failed = !readable_ && !peer_finished_ && !tls_would_block(tls_, 0);
    }
    if (size > 0) owner_->on_data(*this, {buffer.data(), size});
    if (failed) return end(End::reset);
    if (peer_finished_ && socket_) {
      hung_up_ = true;
      owner_->on_end(*this, End::closed);
    }
  }
}

bool Stream::has_pending_input() const {
  char byte = 0;
  return recv(socket_.get(), &byte, 1, MSG_PEEK) >= 0 || !would_block();
}

void Stream::pause(bool paused) {
  if (std::exchange(paused_, paused) && !paused && readable_ && (socket_ || pipe_)) wake();
}

void Stream::finish() {
  if (std::exchange(finishing_, true) || congested()) return;
  if (!connected()) return finish_pipe();
  if (tls_ != nullptr && !broken_ && !handshaking_) SSL_shutdown(tls_);
  shutdown(socket_.get(), SHUT_WR);
}

void Stream::end(End how) {
  close();
  owner_->on_end(*this, how);
}

void Stream::drop_socket() {
  if (socket_ || woken_) loop_.remove(socket_.get(), *this);
  woken_ = false;
  SSL_free(std::exchange(tls_, nullptr));
  socket_.close();
}

void Stream::close() {
  if (pipe_) leave_pipe(End::closed);
  drop_socket();
  dial_.reset();
}

void Stream::reset() {
  if (pipe_) leave_pipe(End::reset);
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  if (socket_) setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

Failure Stream::failure() const {
  return failure_ ? *failure_ : Failure{"the connection was closed"};
}

void discard(Loop& loop, std::unique_ptr<Stream>& stream) {
  if (!stream) return;
  stream->close();
  loop.dispose(std::move(stream));
}

}  // namespace squall::net
