#pragma once

#include <optional>

#include "capture/link.h"

namespace squall::capture {

// A new connection to the forward proxy, up to the point where it is clear what it wants. It reads
// no byte too many, so that the socket itself can be handed on.
class ProxyConnection {
 public:
  struct Handlers {
    // Whether a CONNECT to this address may need to be intercepted.
    std::function<bool(const Address&)> wanted;
    // Such a CONNECT has been granted, and the client has begun to speak TLS or HTTP.
    std::function<void(const Url& origin, Fd)> connected;
    // Any other request, with the bytes that were read.
    std::function<void(std::string_view, Fd)> requested;
  };

  ProxyConnection(Links& links, const Handlers& handlers, Fd socket);

 private:
  void read_head();
  void answer_connect();
  void read_first_byte();
  Fd leave();

  Links& links_;
  const Handlers& handlers_;
  Fd socket_;
  std::string head_;
  std::optional<Address> granted_;
  net::Readable watch_;
  net::Timer max_wait_;
};

}  // namespace squall::capture
