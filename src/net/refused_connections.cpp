#include "net/refused_connections.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "net/destination.h"

namespace squall::net {
namespace {

Fd open_filtered(const Address& address) {
  const auto resolved = resolve(address);
  if (resolved.endpoints.empty() || resolved.endpoints.front().storage.ss_family != AF_INET)
    return {};
  Fd raw(socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP));
  std::array<sock_filter, 7> program{{
      BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),  // the IP header's length
      BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2),   // the destination port
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, address.port, 0, 3),
      BPF_STMT(BPF_LD | BPF_B | BPF_IND, 13),  // the flags
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, 1),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  const sock_fprog filter{program.size(), program.data()};
  const auto& endpoint = resolved.endpoints.front();
  if (!raw || setsockopt(raw.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) != 0 ||
      bind(raw.get(), endpoint.address(), endpoint.size) != 0)
    return {};
  // Whatever arrived before the filter was in place.
  while (recv(raw.get(), nullptr, 0, 0) >= 0) {
  }
  return raw;
}

}  // namespace

bool RefusedConnectionCounter::permitted(const Address& address) {
  return static_cast<bool>(open_filtered(address));
}

RefusedConnectionCounter::RefusedConnectionCounter(Loop& loop, const Address& address,
                                                   std::function<void()> counted)
    : socket_(open_filtered(address)),
      counted_(std::move(counted)),
      watch_(loop, socket_.get(), [this] { drain(); }) {}

void RefusedConnectionCounter::stop() {
  drain();
  watch_.stop();
  socket_.close();
}

void RefusedConnectionCounter::drain() {
  for (int seen = 0; seen < 1000 && recv(socket_.get(), nullptr, 0, 0) >= 0; ++seen) counted_();
}

}  // namespace squall::net
