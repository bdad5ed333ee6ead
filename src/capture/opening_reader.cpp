#include "capture/opening_reader.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/limits.h"

namespace squall::capture {
namespace {

void wake_at(int socket, std::size_t bytes) {
  const auto least = static_cast<int>(bytes);
  setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &least, sizeof least);
}

}  // namespace

OpeningReader::OpeningReader(net::Loop& loop, Fd socket, std::uint16_t port,
                             std::function<bool()> may_speak_first, Done done)
    : loop_(loop),
      socket_(std::move(socket)),
      port_(port),
      may_speak_first_(std::move(may_speak_first)),
      done_(std::move(done)),
      watch_(loop, socket_.get(), [this] { peek(); }),
      timer_(loop, [this] { on_silence(); }) {
  timer_.after(limits::first_bytes_wait);
}

Fd OpeningReader::leave() {
  watch_.stop();
  timer_.cancel();
  wake_at(socket_.get(), 1);
  return std::move(socket_);
}

void OpeningReader::on_silence() {
  // The loop may have been too busy to see the bytes come.
  char first = 0;
  if (recv(socket_.get(), &first, 1, MSG_PEEK) < 0 && may_speak_first_()) done_({}, leave());
}

void OpeningReader::peek() {
  const auto buffer = loop_.buffer().first(limits::http_head_bytes);
  const auto got = recv(socket_.get(), buffer.data(), buffer.size(), MSG_PEEK);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (got <= 0) return static_cast<void>(leave());
  const auto size = static_cast<std::size_t>(got);
  const auto opening = opening_of({buffer.data(), size}, port_);
  // With nothing new to read, the client has finished.
  if (opening || size == seen_ || size == buffer.size())
    return done_(opening.value_or(Opening{}), leave());
  seen_ = size;
  wake_at(socket_.get(), size + 1);
}

}  // namespace squall::capture
