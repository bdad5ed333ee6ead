#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/url.h"

// The TCP sockets of squall's descendants, as /proc shows them.
namespace squall::survey {

struct Socket {
  Address local;
  Address peer;
  bool listens = false;
  std::uint64_t inode = 0;
};

// Of /proc/net/tcp or tcp6.
std::vector<Socket> parse_sockets(std::string_view table);

// It samples, so a short connection may be missed.
class SocketWatch {
 public:
  void sample();
  // Where each can be dialled, in the order that they were found.
  const std::vector<Address>& listening() const { return listening_; }
  // The far ends of connections that they made.
  const std::vector<Address>& peers() const { return peers_; }

 private:
  std::set<std::uint64_t> placed_;
  std::vector<Address> listening_;
  std::vector<Address> peers_;
};

}  // namespace squall::survey
