#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process/held_call.h"

// A process that is held up as it starts a program.
namespace squall::process {

struct Exec {
  std::string program;  // its path
  std::vector<std::string> arguments;
};

// Unset if the call is bound to fail, as most are in a search of PATH, or is one that squall has
// diverted.
std::optional<Exec> exec_of(const HeldCall& call);

// Whether the caller is the process that a keeper has started, or squall in another program's
// place. What either of those starts is no command of the agent's.
bool is_the_agent_or_a_stand_in(const HeldCall& call);

// Whether the caller has been given a standard input and output of its own, that are pipes or
// sockets, as a stdio server is.
bool has_own_pipes(const HeldCall& call);

// Has the caller start `program` instead, with the same arguments and environment. Returns why that
// is not possible, if it is not.
std::optional<std::string> divert(HeldCall& call, const std::string& program);

}  // namespace squall::process
