#include "gateway/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>

#include "base/environment.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/text.h"
#include "net/destination.h"
#include "process/local_socket.h"

namespace squall::gateway {
namespace {

std::string socket_name_for(const Address& admin) {
  return "squall-takeover-" + digest(admin.text());
}

bool is_same_user(int socket) { return process::peer_of(socket).uid == geteuid(); }

int variable(const char* name) { return parse_number<int>(environment_variable(name)).value_or(0); }

bool listens_at(int socket, const net::Endpoint& wanted) {
  net::Endpoint bound;
  return getsockname(socket, reinterpret_cast<sockaddr*>(&bound.storage), &bound.size) == 0 &&
         bound.size == wanted.size && std::memcmp(&bound.storage, &wanted.storage, bound.size) == 0;
}

}  // namespace

Sockets::Sockets() {
  const int count = variable("LISTEN_PID") == getpid() ? variable("LISTEN_FDS") : 0;
  for (int fd = 3; fd < 3 + count; ++fd) {
    const int on = 1;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    given_.emplace_back(fd);
  }
}

void Sockets::take_over(const Address& admin, const std::string& token) {
  auto peer = process::connect_locally(socket_name_for(admin));
  if (!peer) return;
  const timeval max_wait{.tv_sec = limits::connect.count()};
  setsockopt(peer.get(), SOL_SOCKET, SO_RCVTIMEO, &max_wait, sizeof max_wait);
  const bool asked = is_same_user(peer.get()) && process::send_packet(peer.get(), token);
  auto answer = asked ? process::receive_packet(peer.get(), 1) : process::Packet{};
  if (answer.descriptors.empty())
    throw RunError("the gateway at " + admin.text() +
                   " would not hand over its sockets. Start the new one as the same user, with the "
                   "same admin token.");
  std::ranges::move(answer.descriptors, std::back_inserter(given_));
  predecessor_ = std::move(peer);
}

Fd Sockets::listen(const Address& address, const std::string& purpose) {
  for (const auto& endpoint :
       given_.empty() ? std::vector<net::Endpoint>{} : net::resolve(address).endpoints)
    for (auto& socket : given_)
      if (socket && listens_at(socket.get(), endpoint)) return std::move(socket);
  return net::listen_on(address, purpose);
}

void Sockets::finish() {
  given_.clear();
  if (!predecessor_) return;
  // The old gateway hangs up once it has released the takeover socket's name, which this one needs.
  process::send_packet(predecessor_.get(), "!");
  process::receive_packet(predecessor_.get(), 1);
  predecessor_.close();
}

Handover::Handover(net::Loop& loop, const Address& admin, Hooks hooks)
    : loop_(loop), hooks_(std::move(hooks)) {
  auto local_socket = process::listen_locally(socket_name_for(admin));
  if (!local_socket) return;
  listener_.emplace(loop, std::move(local_socket), [this](Fd peer) {
    if (!is_same_user(peer.get()) || handed_) return;
    watch_.reset();
    successor_ = std::move(peer);
    watch_.emplace(loop_, successor_.get(), [this] { on_message(); });
  });
}

void Handover::on_message() {
  const auto text = process::receive_packet(successor_.get(), limits::kib).text;
  if (!text.empty() && !handed_ && hooks_.authorized(text)) {
    handed_ = process::send_packet(successor_.get(), "!", hooks_.sockets());
    return;
  }
  // A successor that fails to start just hangs up, and this gateway carries on.
  if (!text.empty() && handed_) {
    listener_.reset();
    hooks_.done();
  }
  handed_ = false;
  watch_->stop();
  successor_.close();
}

}  // namespace squall::gateway
