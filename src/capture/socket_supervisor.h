#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "net/destination.h"
#include "process/held_call.h"

namespace squall::capture {

// Answers the system calls on sockets that a filter holds up. It makes each TCP socket for
// the agent and keeps a copy, so that it can connect that socket somewhere else than the agent
// asks.
class SocketSupervisor {
 public:
  struct Hooks {
    // Where a connection to that address goes instead: a port of 127.0.0.1. Unset leaves it alone.
    std::function<std::optional<std::uint16_t>(const Address&)> redirect;
    // The port at which to listen in place of that one. Unset leaves it alone.
    std::function<std::optional<std::uint16_t>(std::uint16_t)> move_listener;
    // The connection that was meant for `to` now comes from the local port `from`.
    std::function<void(std::uint16_t from, const Address& to)> redirected;
    // A process made a socket that is out of reach: it is sandboxed, or hides its memory.
    std::function<void()> missed;
  };

  explicit SocketSupervisor(Hooks hooks) : hooks_(std::move(hooks)) {}

  void answer(process::HeldCall& call);

 private:
  struct Unconnected {
    std::uint64_t inode = 0;
    Fd socket;
  };
  struct Peer {
    std::uint64_t inode = 0;
    net::Endpoint asked_for;
  };

  void make_socket(process::HeldCall& call);
  Fd take_copy(std::uint64_t inode);
  void bind(process::HeldCall& call);
  void connect(process::HeldCall& call);
  void name_peer(process::HeldCall& call) const;

  Hooks hooks_;
  std::deque<Unconnected> unconnected_;
  std::deque<Peer> peers_;
};

}  // namespace squall::capture
