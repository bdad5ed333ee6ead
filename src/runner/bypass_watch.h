#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capture/ports.h"
#include "history/event.h"
#include "process/sockets.h"

namespace squall::runner {

// Notices an agent that follows a link in a reply straight to its server, so that squall sees none
// of those calls. It looks for connections to each linked address in the kernel's table, which
// keeps most of them for a minute after they have closed.
class BypassWatch {
 public:
  // `agent` gives the pids of the keepers, from which all the agent's processes descend.
  BypassWatch(const plan::Plan& plan, capture::Ports& ports,
              std::function<std::vector<pid_t>()> agent)
      : plan_(plan), ports_(ports), agent_(std::move(agent)) {}

  // Looks for links in part of a reply, before the agent gets it.
  void read_links(const std::string& dependency, std::string_view text);

  // Only connections that are made between begin() and end() count. sample() is cheap to call
  // often.
  void begin();
  void sample();
  std::optional<history::Gap> end();

 private:
  // A connection is `unknown` if it had closed before its owner was seen.
  enum class Owner { unknown, agent, other };
  struct Link {
    Address address;
    std::string given_by;
    std::string upstream_of;    // the dependency that is there, if any
    std::vector<Address> ends;  // its IP addresses and port
    Duration since{};
    std::map<std::uint16_t, Owner> connections;  // by the client's port
  };

  Link link_to(const Address& address) const;
  std::vector<process::Socket> sockets() const;
  void set_aside_connections(std::size_t first_link);
  void look();

  const plan::Plan& plan_;
  capture::Ports& ports_;
  std::function<std::vector<pid_t>()> agent_;
  std::vector<Link> links_;
  Duration next_sample_{};
};

}  // namespace squall::runner
