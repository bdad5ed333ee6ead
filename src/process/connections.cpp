#include "process/connections.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/limits.h"

namespace squall::process {
namespace {

// The kernel's numbers, which <linux/tcp.h> leaves out.
enum TcpState : std::uint8_t { connecting = 2, time_wait = 6, peer_closed = 8, listening = 10 };
constexpr std::uint32_t open_states = ~(1U << time_wait);

template <class Value>
Value read_as(std::string_view bytes) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// "TCP", "UDPv6", "UNIX-STREAM"
std::string protocol_of(const HeldSocket& socket) {
  std::array<char, 32> name{};
  getxattr(socket.path.c_str(), "system.sockprotoname", name.data(), name.size() - 1);
  return name.data();
}

bool is_squalls(std::uint64_t inode) {
  return std::ranges::count(sockets_of(getpid()), inode, &HeldSocket::inode) > 0;
}

// The attribute of that type in an answer that begins with a `Head`; all zeros if it has none.
template <class Value, class Head>
Value attribute_of(std::string_view answer, int type) {
  for (auto rest = answer.substr(std::min(sizeof(Head), answer.size())); !rest.empty();) {
    const auto attribute = read_as<nlattr>(rest);
    if (attribute.nla_len < sizeof attribute) break;
    if (attribute.nla_type == type)
      return read_as<Value>(rest.substr(sizeof attribute, attribute.nla_len - sizeof attribute));
    rest.remove_prefix(std::min<std::size_t>(NLA_ALIGN(attribute.nla_len), rest.size()));
  }
  return {};
}

// On loopback, what has been sent has arrived. But a small write may be kept back for a while.
bool is_sending(std::string_view answer) {
  const auto socket = read_as<inet_diag_msg>(answer);
  return socket.idiag_state == connecting ||
         attribute_of<tcp_info, inet_diag_msg>(answer, INET_DIAG_INFO).tcpi_notsent_bytes > 0;
}

}  // namespace

Connections::Connections()
    : kernel_(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)) {}

// One message for each socket that fits. Unset if the kernel will not say.
template <class Request>
std::optional<std::vector<std::string>> Connections::ask(const Request& request, bool for_all) {
  const struct {
    nlmsghdr head;
    Request request;
  } message{{.nlmsg_len = sizeof message,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | (for_all ? NLM_F_DUMP : 0))},
            request};
  if (send(kernel_.get(), &message, sizeof message, 0) < 0) return std::nullopt;
  std::vector<std::string> found;
  for (std::string packet(for_all ? 32 * limits::kib : limits::kib, '\0');;) {
    const auto size = recv(kernel_.get(), packet.data(), packet.size(), 0);
    if (size <= 0) return std::nullopt;
    for (std::string_view rest(packet.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const auto head = read_as<nlmsghdr>(rest);
      const auto body = rest.substr(sizeof head, head.nlmsg_len - sizeof head);
      if (head.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return read_as<int>(body) == 0 ? std::optional(found) : std::nullopt;
      found.emplace_back(body);
      if (!for_all) return found;
      rest.remove_prefix(std::min<std::size_t>(NLMSG_ALIGN(head.nlmsg_len), rest.size()));
    }
  }
}

Connections::State Connections::state_of(const std::set<pid_t>& processes) {
  std::vector<HeldSocket> sockets;
  for (const auto process : processes)
    std::ranges::move(sockets_of(process), std::back_inserter(sockets));
  Inodes held;
  for (const auto& socket : sockets) held.insert(socket.inode);
  std::erase_if(inside_, [&](const auto& known) { return !held.contains(known.first); });
  auto worst = State::at_rest;
  for (const auto& socket : sockets)
    if (worst != State::lead_outside) worst = std::max(worst, state_of(socket, held));
  return worst;
}

Connections::State Connections::state_of(const HeldSocket& socket, const Inodes& held) {
  if (const auto known = inside_.find(socket.inode); known != inside_.end()) {
    if (known->second.empty()) return State::at_rest;
    // One that has been reset is no longer found.
    const auto found = ask(read_as<inet_diag_req_v2>(known->second), false);
    return found && is_sending(found->at(0)) ? State::sending : State::at_rest;
  }
  const auto protocol = protocol_of(socket);
  if (protocol.starts_with("TCP"))
    return state_of_new_tcp(socket.inode, protocol == "TCP" ? AF_INET : AF_INET6, held);
  if (protocol.starts_with("UNIX")) return state_of_new_unix(socket.inode, held);
  return protocol == "NETLINK" ? State::at_rest : State::lead_outside;
}

Connections::State Connections::state_of_new_tcp(std::uint64_t inode, std::uint8_t family,
                                                 const Inodes& held) {
  std::vector<inet_diag_msg> all;
  for (const std::uint8_t each : {AF_INET, AF_INET6}) {
    const auto found = ask(inet_diag_req_v2{each, IPPROTO_TCP, 0, 0, open_states}, true);
    if (!found && each == family) return State::lead_outside;
    for (const auto& one : found.value_or(std::vector<std::string>{}))
      all.push_back(read_as<inet_diag_msg>(one));
  }
  const auto own = std::ranges::find(all, inode, &inet_diag_msg::idiag_inode);
  // It has yet to connect, or has been reset.
  if (own == all.end()) return State::at_rest;
  if (own->idiag_state == listening) {
    listening_ports_.insert(ntohs(own->id.idiag_sport));
  } else if (own->idiag_state != peer_closed) {
    const auto other = std::ranges::find_if(all, [&](const inet_diag_msg& one) {
      return one.id.idiag_sport == own->id.idiag_dport && one.id.idiag_dport == own->id.idiag_sport;
    });
    if (other == all.end()) return State::lead_outside;
    // Nobody has accepted it yet.
    if (other->idiag_inode == 0) return State::sending;
    if (!held.contains(other->idiag_inode) && !is_squalls(other->idiag_inode))
      return State::lead_outside;
  }
  const inet_diag_req_v2 request{family, IPPROTO_TCP, 1U << (INET_DIAG_INFO - 1),
                                 0,      open_states, own->id};
  inside_[inode].assign(reinterpret_cast<const char*>(&request), sizeof request);
  return state_of(HeldSocket{inode}, held);
}

Connections::State Connections::state_of_new_unix(std::uint64_t inode, const Inodes& held) {
  const auto found = ask(unix_diag_req{.sdiag_family = AF_UNIX,
                                       .udiag_ino = static_cast<std::uint32_t>(inode),
                                       .udiag_show = UDIAG_SHOW_PEER,
                                       .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
                         false);
  if (!found) return State::lead_outside;
  const auto peer = attribute_of<std::uint32_t, unix_diag_msg>(found->at(0), UNIX_DIAG_PEER);
  // Nobody answers a datagram, such as one to the system's log.
  if (peer == 0 || read_as<unix_diag_msg>(found->at(0)).udiag_type == SOCK_DGRAM)
    return State::at_rest;
  if (!held.contains(peer) && !is_squalls(peer)) return State::lead_outside;
  inside_[inode] = "";
  return State::at_rest;
}

}  // namespace squall::process
