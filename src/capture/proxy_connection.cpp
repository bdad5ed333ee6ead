#include "capture/proxy_connection.h"

#include "base/limits.h"
#include "base/text.h"
#include "capture/tunnel.h"

namespace squall::capture {
namespace {

constexpr char tls_handshake = 0x16;

}  // namespace

ProxyConnection::ProxyConnection(Links& links, const Handlers& handlers, Fd socket)
    : links_(links),
      handlers_(handlers),
      socket_(std::move(socket)),
      watch_(links.loop, socket_.get(), [this] { granted_ ? read_first_byte() : read_head(); }),
      max_wait_(links.loop, [this] { leave(); }) {
  max_wait_.after(limits::idle_client);
}

Fd ProxyConnection::leave() {
  watch_.stop();
  max_wait_.cancel();
  links_.drop(this);
  return std::move(socket_);
}

void ProxyConnection::read_head() {
  const auto buffer = links_.loop.buffer().first(limits::http_head_bytes);
  const auto size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_PEEK);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) return static_cast<void>(leave());
  const auto before = head_.size();
  head_.append(buffer.data(), static_cast<std::size_t>(size));
  const auto end = head_.find("\r\n\r\n", before - std::min<std::size_t>(before, 3));
  if (end != npos) head_.resize(end + 4);
  recv(socket_.get(), buffer.data(), head_.size() - before, 0);
  const bool may_be_connect = std::string_view("CONNECT ").starts_with(head_.substr(0, 8));
  if (!may_be_connect || head_.size() > limits::http_head_bytes)
    handlers_.requested(head_, leave());
  else if (end != npos)
    answer_connect();
}

void ProxyConnection::answer_connect() {
  const auto to = parse_address(split(head_, ' ').at(1));
  if (!to) return handlers_.requested(head_, leave());
  if (!handlers_.wanted(*to)) return links_.add<Tunnel>(leave()).open(*to, true);
  granted_ = to;
  send(socket_.get(), tunnel_ready.data(), tunnel_ready.size(), MSG_NOSIGNAL);
}

// Some clients ask for a tunnel for plain HTTP, too.
void ProxyConnection::read_first_byte() {
  char first = 0;
  const auto size = recv(socket_.get(), &first, 1, MSG_PEEK);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  auto socket = leave();
  if (size <= 0) return;
  if (first != tls_handshake && (first < 'A' || first > 'Z'))
    return links_.add<Tunnel>(std::move(socket)).open(*granted_, false);
  handlers_.connected({.scheme = first == tls_handshake ? "https" : "http", .address = *granted_},
                      std::move(socket));
}

}  // namespace squall::capture
