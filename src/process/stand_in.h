#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "process/scratch_folder.h"

// `squall stdio` stands in for a stdio MCP server. Clients filter its environment, so it finds a
// run by the process ids of its own ancestors, and thus never meets a run that did not start it.
namespace squall::process {

struct Server {
  std::vector<std::string> arguments;
  std::string folder;
  std::string program;  // its path, unless the first argument is to be looked up
  std::string preload;  // a library to load into it
};

// Names under which squall starts in the place of another program, with that one's arguments.
class StandIns {
 public:
  enum class Part {
    fails,
    hangs,
    dies,
    serves,     // as `squall stdio` does, for the server that the run says it is
    may_serve,  // the same if its client begins with JSON-RPC, and else it becomes the program
  };
  // Throws RunError.
  std::string program_that(Part part);
  static bool is_one(std::string_view program);

 private:
  std::optional<ScratchFolder> folder_;
};

// Returns only if squall was started under none of those names.
void play_part_if_stand_in(const std::vector<std::string>& arguments);

// Called by `squall stdio`. It returns only if no ancestor is a run with a server of that name.
void stand_in(const std::string& name, const std::vector<std::string>& extra_arguments);
// Replaces this process with the server. Throws RunError if the server cannot be started.
[[noreturn]] void become(Server server, const std::vector<std::string>& extra_arguments);

// The rest is called by the run, and never blocks.
Fd listen_for_stand_ins();

struct Hello {
  pid_t process = 0;
  std::string name;    // empty from one of StandIns
  bool serves = true;  // else it only asks which program it is to become
  Fd client;
  Fd server_input;
  Fd server_output;
};
// Returns nothing if the peer belongs to another user or is not `squall stdio`.
std::optional<Hello> read_hello(int control);
void order_start(int control, const Server& server);
void order_kill(int control);

}  // namespace squall::process
