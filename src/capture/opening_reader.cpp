#include "capture/opening_reader.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/limits.h"
#include "net/connector.h"

namespace squall::capture {
namespace {

void wake_at(int socket, std::size_t bytes) {
  const auto least = static_cast<int>(bytes);
  setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &least, sizeof least);
}

}  // namespace

OpeningReader::OpeningReader(net::Loop& loop, Fd client, Address to, bool server_may_speak_first,
                             Done done)
    : loop_(loop),
      dialled_{.to = std::move(to), .client = std::move(client)},
      done_(std::move(done)),
      client_watch_(loop, dialled_.client.get(), [this] { peek(); }),
      silence_(loop, [this] { dial_server(); }) {
  if (server_may_speak_first) silence_.after(limits::first_bytes_wait);
}

Dialled OpeningReader::leave() {
  client_watch_.stop();
  if (server_watch_) server_watch_->stop();
  silence_.cancel();
  wake_at(dialled_.client.get(), 1);
  return std::move(dialled_);
}

void OpeningReader::dial_server() {
  for (const auto& endpoint : net::resolve(dialled_.to).endpoints)
    dialled_.server = net::start_connecting(endpoint);
  if (!dialled_.server) return done_(leave());
  server_watch_.emplace(loop_, dialled_.server.get(), [this] { done_(leave()); });
}

void OpeningReader::peek() {
  const auto buffer = loop_.buffer().first(limits::http_head_bytes);
  const auto got = recv(dialled_.client.get(), buffer.data(), buffer.size(), MSG_PEEK);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (got <= 0) return static_cast<void>(leave());
  const auto size = static_cast<std::size_t>(got);
  const auto opening = opening_of({buffer.data(), size}, dialled_.to.port);
  // With nothing new to read, the client has finished.
  if (!opening && size > seen_ && size < buffer.size()) {
    seen_ = size;
    return wake_at(dialled_.client.get(), size + 1);
  }
  auto dialled = leave();
  dialled.opening = opening.value_or(Opening{});
  dialled.server.close();
  done_(std::move(dialled));
}

}  // namespace squall::capture
