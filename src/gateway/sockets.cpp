#include "gateway/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/text.h"
#include "proxy/destination.h"

namespace squall::gateway {
namespace {

constexpr std::size_t most_sockets = 250;  // the kernel passes no more in one message
using Control = std::array<char, CMSG_SPACE(most_sockets * sizeof(int))>;

// In the abstract namespace, which needs no file and vanishes with its process.
proxy::Endpoint meeting_place(const Address& admin) {
  const auto name = "squall-takeover-" + digest(admin.text());
  proxy::Endpoint place;
  auto& address = reinterpret_cast<sockaddr_un&>(place.storage);
  address.sun_family = AF_UNIX;
  name.copy(&address.sun_path[1], name.size());
  place.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  return place;
}

bool is_same_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int variable(const char* name) {
  const char* value = std::getenv(name);
  return parse_number<int>(value == nullptr ? "" : value).value_or(0);
}

bool listens_at(int socket, const proxy::Endpoint& wanted) {
  proxy::Endpoint bound;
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
  Fd peer(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = limits::connect.count()};
  setsockopt(peer.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const auto place = meeting_place(admin);
  if (connect(peer.get(), place.address(), place.size) != 0) return;
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) Control control{};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  if (!is_same_user(peer.get()) || send(peer.get(), token.data(), token.size(), MSG_NOSIGNAL) < 0 ||
      recvmsg(peer.get(), &message, MSG_CMSG_CLOEXEC) != 1 || CMSG_FIRSTHDR(&message) == nullptr)
    throw RunError("the gateway at " + admin.text() +
                   " would not hand over its sockets. Start the new one as the same user, with the "
                   "same admin token.");
  const auto* header = CMSG_FIRSTHDR(&message);
  std::vector<int> sockets((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
  std::memcpy(sockets.data(), CMSG_DATA(header), sockets.size() * sizeof(int));
  for (const int fd : sockets) given_.emplace_back(fd);
  predecessor_ = std::move(peer);
}

Fd Sockets::listen(const Address& address, const std::string& purpose) {
  for (const auto& endpoint :
       given_.empty() ? std::vector<proxy::Endpoint>{} : proxy::resolve(address).endpoints)
    for (auto& socket : given_)
      if (socket && listens_at(socket.get(), endpoint)) return std::move(socket);
  return proxy::listen_on(address, purpose);
}

void Sockets::finish() {
  given_.clear();
  if (!predecessor_) return;
  // The old gateway hangs up once it has given up the meeting place.
  char byte = 0;
  send(predecessor_.get(), &byte, 1, MSG_NOSIGNAL);
  recv(predecessor_.get(), &byte, 1, 0);
  predecessor_.close();
}

Handover::Handover(proxy::Loop& loop, const Address& admin, Hooks hooks)
    : loop_(loop), hooks_(std::move(hooks)) {
  Fd meeting(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto place = meeting_place(admin);
  if (bind(meeting.get(), place.address(), place.size) != 0 || ::listen(meeting.get(), 4) != 0)
    return;
  listener_.emplace(loop, std::move(meeting), [this](Fd peer) {
    if (!is_same_user(peer.get()) || handed_) return;
    watch_.reset();
    successor_ = std::move(peer);
    watch_.emplace(loop_, successor_.get(), [this] { on_message(); });
  });
}

void Handover::on_message() {
  std::array<char, limits::kib> text{};
  const auto size = recv(successor_.get(), text.data(), text.size(), 0);
  if (size > 0 && !handed_ && hooks_.authorized({text.data(), static_cast<std::size_t>(size)})) {
    auto sockets = hooks_.sockets();
    sockets.resize(std::min(sockets.size(), most_sockets));
    const auto bytes = sockets.size() * sizeof(int);
    iovec part{text.data(), 1};
    alignas(cmsghdr) Control control{};
    msghdr message{.msg_iov = &part,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = CMSG_SPACE(bytes)};
    auto* header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), sockets.data(), bytes);
    handed_ = sendmsg(successor_.get(), &message, MSG_NOSIGNAL) == 1;
    return;
  }
  // A successor that fails to start just hangs up, and this gateway carries on.
  if (size > 0 && handed_) {
    listener_.reset();
    hooks_.done();
  }
  handed_ = false;
  watch_->stop();
  successor_.close();
}

}  // namespace squall::gateway
