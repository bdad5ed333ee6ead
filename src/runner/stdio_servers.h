#pragma once

#include <list>
#include <optional>

#include "net/listener.h"
#include "relay/proxy.h"

namespace squall::runner {

// The run's end of the stdio MCP servers that the agent starts.
class StdioServers {
 public:
  // Writes an executable for each that has an `env`. Throws RunError.
  StdioServers(const plan::Plan& plan, net::Loop& loop, relay::Proxy& proxy);

  // The variables that hold those executables' paths.
  const plan::Pairs& environment() const { return environment_; }

 private:
  struct ServerConnection {
    Fd control;
    std::optional<net::Readable> hello;
  };
  void admit(Fd control);
  void greet(ServerConnection& connection);

  const plan::Plan& plan_;
  net::Loop& loop_;
  relay::Proxy& proxy_;
  plan::Pairs environment_;
  std::list<ServerConnection> connections_;
  std::optional<net::Listener> listener_;
};

}  // namespace squall::runner
