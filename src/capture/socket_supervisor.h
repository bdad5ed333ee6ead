#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "net/destination.h"
#include "net/loop.h"

struct seccomp_notif;

namespace squall::capture {

// Answers the system calls that process::filter_sockets() holds up. It makes each TCP socket for
// the agent and keeps a copy, so that it can connect that socket somewhere else than the agent
// asks.
class SocketSupervisor {
 public:
  struct Hooks {
    // Where a connection to that address goes instead: a port of 127.0.0.1. Unset leaves it alone.
    std::function<std::optional<std::uint16_t>(const Address&)> redirect;
    // The connection that was meant for `to` now comes from the local port `from`.
    std::function<void(std::uint16_t from, const Address& to)> redirected;
    // A process made a socket that is out of reach: it is sandboxed, or hides its memory.
    std::function<void()> missed;
  };

  // The hooks must outlive it.
  SocketSupervisor(net::Loop& loop, Fd listener, const Hooks& hooks);

  // Every process under the filter has ended.
  bool finished() const { return finished_; }

 private:
  struct Unconnected {
    std::uint64_t inode = 0;
    Fd socket;
  };
  struct Peer {
    std::uint64_t inode = 0;
    net::Endpoint asked_for;
  };
  // What the system call returns, or minus its errno. Unset lets the kernel carry it out.
  using Result = std::optional<int>;

  void on_call();
  void answer(const seccomp_notif& call, Result result) const;
  bool is_waiting(const seccomp_notif& call) const;
  bool make_socket(const seccomp_notif& call);
  Fd take_copy(std::uint64_t inode);
  Result connect(const seccomp_notif& call);
  Result name_peer(const seccomp_notif& call) const;

  Fd listener_;
  const Hooks& hooks_;
  std::deque<Unconnected> unconnected_;
  std::deque<Peer> peers_;
  bool finished_ = false;
  net::Readable watch_;
};

}  // namespace squall::capture
