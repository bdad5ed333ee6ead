#include "process/local_socket.h"

#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

namespace squall::process {
namespace {

struct AbstractAddress {
  explicit AbstractAddress(const std::string& name)
      : size(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size())) {
    name.copy(&address.sun_path[1], name.size());
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

using Rights = std::array<char, CMSG_SPACE(packet_descriptors * sizeof(int))>;

}  // namespace

Fd listen_locally(const std::string& name) {
  Fd host(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const AbstractAddress address(name);
  if (bind(host.get(), address.get(), address.size) != 0 || listen(host.get(), SOMAXCONN) != 0)
    return {};
  return host;
}

Fd connect_locally(const std::string& name) {
  Fd connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const AbstractAddress address(name);
  if (connect(connection.get(), address.get(), address.size) != 0) return {};
  return connection;
}

ucred peer_of(int socket) {
  ucred peer{.pid = -1, .uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool send_packet(int socket, std::string_view text, std::span<const int> descriptors) {
  iovec part{const_cast<char*>(text.data()), text.size()};
  alignas(cmsghdr) Rights rights{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  if (const auto bytes = std::min(descriptors.size(), packet_descriptors) * sizeof(int);
      bytes > 0) {
    message.msg_control = rights.data();
    message.msg_controllen = CMSG_SPACE(bytes);
    auto* header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), descriptors.data(), bytes);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(text);
}

Packet receive_packet(int socket, std::size_t most_bytes, int flags) {
  Packet packet{std::string(most_bytes, '\0')};
  iovec part{packet.text.data(), most_bytes};
  alignas(cmsghdr) Rights rights{};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = rights.data(),
                 .msg_controllen = rights.size()};
  const auto size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
  if (size < 0) return {};
  packet.text.resize(static_cast<std::size_t>(size));
  const auto* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return packet;
  std::vector<int> given((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
  std::memcpy(given.data(), CMSG_DATA(header), given.size() * sizeof(int));
  packet.descriptors = std::vector<Fd>(given.begin(), given.end());
  return packet;
}

}  // namespace squall::process
