#pragma once

#include <list>
#include <optional>

#include "proxy/listener.h"
#include "proxy/stdio_relay.h"

namespace squall::lab {

// The run's end of the stdio MCP servers that the agent starts.
class StandIns {
 public:
  // Writes an executable for each that has an `env`. Throws RunError.
  StandIns(const plan::Plan& plan, proxy::Loop& loop, tasks::Desk& desk);

  // The variables that hold those executables' paths.
  const plan::Pairs& environment() const { return environment_; }

 private:
  struct Guest {
    Fd control;
    std::optional<proxy::Readable> hello;
    std::optional<proxy::StdioRelay> relay;
  };
  void admit(Fd control);
  void greet(Guest& guest);

  const plan::Plan& plan_;
  proxy::Loop& loop_;
  tasks::Desk& desk_;
  plan::Pairs environment_;
  std::list<Guest> guests_;
  std::uint64_t sessions_ = 0;
  std::optional<proxy::Listener> listener_;
};

}  // namespace squall::lab
