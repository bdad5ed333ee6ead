#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>

#include "net/listener.h"
#include "process/exec_call.h"
#include "process/stand_in.h"
#include "relay/proxy.h"

namespace squall::runner {

// The run's end of the stdio MCP servers that the agent starts.
class StdioServers {
 public:
  // Writes an executable for each that has an `env`. Throws RunError.
  StdioServers(const plan::Plan& plan, net::Loop& loop, relay::Proxy& proxy,
               process::StandIns& stand_ins);

  // The variables that hold those executables' paths.
  const plan::Pairs& environment() const { return environment_; }

  // If the agent is starting one of the servers by its own command, puts squall in between.
  void on_exec(process::HeldCall& call, const process::Exec& exec);
  // For finding servers. If set, it is asked for the dependency of any program that is greeted as
  // one, and may give null.
  std::function<const plan::Dependency*(const process::Exec&)> on_unknown;
  // Told why squall could not get in between.
  std::function<void(const std::string& obstacle)> on_missed = [](const std::string& /*why*/) {};
  // Loaded into each server, since a client may give it none of the agent's variables.
  std::string preload;

 private:
  struct ServerConnection {
    Fd control;
    std::optional<net::Readable> hello;
  };
  struct Diverted {
    const plan::Dependency* dependency = nullptr;  // null: it may be no server
    process::Exec exec;
  };
  void listen();
  void admit(Fd control);
  void greet(ServerConnection& connection);

  const plan::Plan& plan_;
  net::Loop& loop_;
  relay::Proxy& proxy_;
  process::StandIns& stand_ins_;
  plan::Pairs environment_;
  std::map<pid_t, Diverted> diverted_;
  std::list<ServerConnection> connections_;
  std::optional<net::Listener> listener_;
};

// Whether the arguments are those of the command, wherever its program was found.
bool is_started_as(const plan::Command& command, const std::vector<std::string>& arguments);

}  // namespace squall::runner
