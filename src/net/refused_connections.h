#pragma once

#include <functional>

#include "base/url.h"
#include "net/loop.h"

namespace squall::net {

// Counts attempts to connect to a closed port of squall's own, which the kernel refuses without
// telling anyone. It takes a raw socket, and so root or CAP_NET_RAW; a filter in the kernel lets
// through only the first packet of a connection to that one port.
class RefusedConnectionCounter {
 public:
  static bool permitted(const Address& address);
  RefusedConnectionCounter(Loop& loop, const Address& address, std::function<void()> counted);
  void stop();

 private:
  void drain();

  Fd socket_;
  std::function<void()> counted_;
  Readable watch_;
};

}  // namespace squall::net
