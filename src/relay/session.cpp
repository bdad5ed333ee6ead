#include "relay/session.h"

namespace squall::relay {

Session::Session(Port& port, Fd socket)
    : port_(port),
      client_(port.loop, *this, std::move(socket), port.route->listener_tls.get()),
      heard_(port.loop.now()),
      counters_(port.route->counters) {
  ++counters_->connections;
}

Session::Session(Port& port, bool counted)
    : port_(port),
      client_(port.loop, *this),
      heard_(port.loop.now()),
      counters_(counted ? port.route->counters : nullptr) {
  if (counters_) ++counters_->connections;
}

Session::~Session() {
  if (counters_) --counters_->connections;
}

void Session::leave() {
  if (std::exchange(gone_, true)) return;
  client_.close();
  port_.loop.dispose(std::move(*place));
  port_.sessions.erase(place);
}

}  // namespace squall::relay
