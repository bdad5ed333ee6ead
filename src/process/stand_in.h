#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"

// `squall stdio` stands in for a stdio MCP server. Clients filter its environment, so it finds a
// run by the process ids of its own ancestors, and thus never meets a run that did not start it.
namespace squall::process {

struct Server {
  std::vector<std::string> arguments;
  std::string folder;
};

// The stand-in's side. Returns only where no run that it descends from has a server of that name.
void stand_in(const std::string& name, const std::vector<std::string>& extra_arguments);
// Becomes the server itself. Throws RunError where that cannot be started.
[[noreturn]] void become(Server server, const std::vector<std::string>& extra_arguments);

// The run's side, none of which blocks.
Fd listen_for_stand_ins();

struct Hello {
  std::string name;
  Fd client;
  Fd server_input;
  Fd server_output;
};
// Nothing from another user's process, or from one that is no stand-in.
std::optional<Hello> read_hello(int control);
void order_start(int control, const Server& server);
void order_death(int control);

}  // namespace squall::process
