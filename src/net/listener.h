#pragma once

#include <functional>
#include <optional>

#include "base/url.h"
#include "net/destination.h"
#include "net/loop.h"

namespace squall::net {

// Throws RunError, naming `purpose`, for a busy port. Port 0 takes a free one.
Fd listen_on(const Address& address, const std::string& purpose);
// Binds without listening: connections are refused, and no other program can take the port.
Fd reserve(const Address& address, const std::string& purpose);
Address local_address(int socket);
Address address_of(const Endpoint& endpoint);

// Accepts connections. With no descriptors to spare it leaves them waiting in the kernel's queue,
// so that those already open are still served.
class Listener {
 public:
  Listener(Loop& loop, Fd socket, std::function<void(Fd)> accepted,
           std::function<bool()> has_room = {});
  int socket() const { return socket_.get(); }

  void accept_waiting(int most = 64);

 private:
  Loop& loop_;
  Fd socket_;
  std::function<void(Fd)> accepted_;
  std::function<bool()> has_room_;
  std::optional<Readable> watch_;
  Timer resume_;
};

}  // namespace squall::net
