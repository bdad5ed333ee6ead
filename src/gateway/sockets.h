#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/url.h"
#include "net/listener.h"

// A restart refuses no connection if the listening sockets never close: either systemd holds them,
// or the old gateway hands them to the new one.
namespace squall::gateway {

// Supplies listening sockets: an inherited one if it has the right address, or else a new one.
class Sockets {
 public:
  // Takes those that systemd passed in.
  Sockets();
  // Asks the gateway with that admin address for its own, if one is running. Throws RunError if it
  // refuses.
  void take_over(const Address& admin, const std::string& token);
  Fd listen(const Address& address, const std::string& purpose);
  // Tells the old gateway to stop accepting, and closes the sockets that were not wanted.
  void finish();

 private:
  std::vector<Fd> given_;
  Fd predecessor_;
};

// Hands the listening sockets to a new gateway of the same user that knows the admin token.
class Handover {
 public:
  struct Hooks {
    std::function<bool(std::string_view token)> authorized;
    std::function<std::vector<int>()> sockets;
    std::function<void()> done;
  };
  Handover(net::Loop& loop, const Address& admin, Hooks hooks);

 private:
  void on_message();

  net::Loop& loop_;
  Hooks hooks_;
  std::optional<net::Listener> listener_;
  Fd successor_;
  std::optional<net::Readable> watch_;
  bool handed_ = false;
};

}  // namespace squall::gateway
