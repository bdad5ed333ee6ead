#pragma once

#include <functional>
#include <list>

#include "net/loop.h"
#include "process/child.h"
#include "process/held_call.h"

namespace squall::runner {

// Holds up the agent in some system calls, and hands each to whoever has asked for that kind.
class SystemCalls {
 public:
  explicit SystemCalls(net::Loop& loop) : loop_(loop) {}

  using Handler = std::function<void(process::HeldCall&)>;
  Handler on_socket;
  Handler on_exec;
  Handler on_file;
  bool all_file_changes = false;  // else `on_file` gets only the calls that open a file to write

  // Has the process run under a filter for the handlers that are set, if this machine allows one.
  void apply_to(process::Spec& spec);

 private:
  struct Listener {
    Fd fd;
    std::optional<net::Readable> watch;
  };
  void take_call(Listener& listener);

  net::Loop& loop_;
  std::list<Listener> listeners_;
};

}  // namespace squall::runner
