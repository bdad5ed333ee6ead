#include "init/dialled_hosts.h"

#include <unistd.h>

#include <algorithm>

#include "capture/socket_capture.h"
#include "process/sockets.h"

namespace squall::init {
namespace {

// A server that the agent itself has started is a part of it.
bool has_another_programs_server(const Address& to) {
  const auto sockets = process::sockets_on({to.port});
  const auto server = std::ranges::find_if(sockets, [&](const process::Socket& socket) {
    const auto& [host, port] = socket.local;
    const bool is_ipv4 = to.host.find(':') == std::string::npos;
    return socket.listens && port == to.port &&
           (host == to.host || host == "::" || (is_ipv4 && host == "0.0.0.0"));
  });
  return server != sockets.end() &&
         !process::sockets_held_under({getpid()}).contains(server->inode);
}

// Connecting a datagram socket sends nothing.
bool has_route(const Address& to) {
  const auto resolved = net::resolve(to);
  if (resolved.endpoints.empty()) return false;
  const auto& endpoint = resolved.endpoints.front();
  const Fd probe(socket(endpoint.storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return connect(probe.get(), endpoint.address(), endpoint.size) == 0;
}

}  // namespace

bool may_be_dependency(const Address& to) {
  if (capture::is_loopback(to.host)) return has_another_programs_server(to);
  // SDKs ask a link-local address for a cloud's credentials, and expect it to be silent elsewhere.
  return !to.host.starts_with("169.254.") && !to.host.starts_with("fe80:") && has_route(to);
}

}  // namespace squall::init
