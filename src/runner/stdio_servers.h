#pragma once

#include <list>
#include <optional>

#include "net/listener.h"
#include "relay/stdio_relay.h"

namespace squall::runner {

// The run's end of the stdio MCP servers that the agent starts.
class StdioServers {
 public:
  // Writes an executable for each that has an `env`. Throws RunError.
  StdioServers(const plan::Plan& plan, net::Loop& loop, tasks::CallPolicy& policy);

  // The variables that hold those executables' paths.
  const plan::Pairs& environment() const { return environment_; }

 private:
  struct ServerConnection {
    Fd control;
    std::optional<net::Readable> hello;
    std::optional<relay::StdioRelay> relay;
  };
  void admit(Fd control);
  void greet(ServerConnection& connection);

  const plan::Plan& plan_;
  net::Loop& loop_;
  tasks::CallPolicy& policy_;
  plan::Pairs environment_;
  std::list<ServerConnection> connections_;
  std::uint64_t sessions_ = 0;
  std::optional<net::Listener> listener_;
};

}  // namespace squall::runner
