#include "proxy/session.h"

namespace squall::proxy {

Session::Session(Port& port, Fd socket)
    : port_(port),
      client_(port.loop, *this, std::move(socket), port.route->listener_tls.get()),
      heard_(port.loop.now()),
      counted_(port.route) {
  ++counted_->counters.connections;
}

Session::~Session() { --counted_->counters.connections; }

void Session::leave() {
  if (std::exchange(gone_, true)) return;
  client_.close();
  port_.loop.dispose(std::move(*place));
  port_.sessions.erase(place);
}

}  // namespace squall::proxy
