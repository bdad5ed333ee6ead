#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"
#include "process/proc.h"

namespace squall::process {

// Asks the kernel where the sockets of some processes lead.
class Connections {
 public:
  Connections();

  enum class State {
    at_rest,
    sending,       // some bytes have yet to be sent, or a handshake to finish
    lead_outside,  // to a program that is neither squall nor one of those processes
  };
  State state_of(const std::set<pid_t>& processes);
  // The TCP ports at which they listened, at some call of state_of().
  const std::set<std::uint16_t>& listening_ports() const { return listening_ports_; }

 private:
  using Inodes = std::set<std::uint64_t>;

  State state_of(const HeldSocket& socket, const Inodes& held);
  State state_of_new_tcp(std::uint64_t inode, std::uint8_t family, const Inodes& held);
  State state_of_new_unix(std::uint64_t inode, const Inodes& held);
  template <class Request>
  std::optional<std::vector<std::string>> ask(const Request& request, bool for_all);

  Fd kernel_;
  // The sockets that are known to stay inside. One that uses TCP has the request that finds it.
  std::map<std::uint64_t, std::string> inside_;
  std::set<std::uint16_t> listening_ports_;
};

}  // namespace squall::process
