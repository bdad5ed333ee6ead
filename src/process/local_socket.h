#pragma once

#include <sys/socket.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

// A Unix socket on which two of squall's processes pass each other packets and descriptors. Its
// name is in the abstract namespace, which needs no file and vanishes with its process.
namespace squall::process {

// On failure, both return a closed descriptor and set errno. The listening socket is non-blocking.
Fd listen_locally(const std::string& name);
Fd connect_locally(const std::string& name);

// Any process on the machine can connect or listen under any name, so each side must check the
// other.
ucred peer_of(int socket);

// Just under the kernel's limit on descriptors in one packet.
inline constexpr std::size_t packet_descriptors = 250;

struct Packet {
  std::string text;  // empty where none came
  std::vector<Fd> descriptors;
};

// It allocates nothing, so it is safe after a fork.
bool send_packet(int socket, std::string_view text, std::span<const int> descriptors = {});
Packet receive_packet(int socket, std::size_t most_bytes, int flags = 0);

}  // namespace squall::process
