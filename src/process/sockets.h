#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/url.h"

// TCP sockets, and the processes that hold them, as /proc shows them.
namespace squall::process {

struct Socket {
  Address local;
  Address peer;
  bool listens = false;
  std::uint64_t inode = 0;  // 0 once no process has it open
};

// Parses the text of /proc/net/tcp or tcp6.
std::vector<Socket> parse_sockets(std::string_view table);

// Every process's sockets with either end on one of the ports, including recently closed ones.
std::vector<Socket> sockets_on(const std::set<std::uint16_t>& ports);

// The sockets that listen in that process's network.
std::vector<Socket> listeners_beside(pid_t process);

// Whether any descendant of the process has a file on disk open for writing.
bool writes_a_file_under(pid_t ancestor);

// The inodes of the sockets that the descendants of those processes hold, and that squall holds.
std::set<std::uint64_t> sockets_held_under(const std::vector<pid_t>& ancestors);
std::set<std::uint64_t> own_sockets();

// Watches squall's descendants. It samples, so a short connection may be missed.
class SocketWatch {
 public:
  void sample();
  // The addresses at which they listen, in the order found.
  const std::vector<Address>& listening() const { return listening_; }
  // The far ends of connections that they made.
  const std::vector<Address>& peers() const { return peers_; }

 private:
  std::set<std::uint64_t> placed_;
  std::vector<Address> listening_;
  std::vector<Address> peers_;
};

}  // namespace squall::process
