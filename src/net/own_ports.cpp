#include "net/own_ports.h"

#include <sys/mman.h>

#include <array>
#include <atomic>

#include "base/error.h"
#include "net/listener.h"

namespace squall::net {
namespace {

// When each port was last used, by the monotonic clock.
using PortTimes = std::array<std::atomic<Duration>, 65'536>;
std::atomic<PortTimes*> port_times;

}  // namespace

void remember_own_ports() {
  if (port_times != nullptr) return;
  void* shared =
      mmap(nullptr, sizeof(PortTimes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw RunError("cannot get memory: " + system_reason());
  port_times = new (shared) PortTimes();
}

void note_own_port(int socket) {
  if (auto* times = port_times.load()) (*times)[local_address(socket).port] = monotonic_now();
}

bool dialled_from(std::uint16_t port, Duration since) {
  const auto* times = port_times.load();
  return times != nullptr && (*times)[port].load() >= since;
}

}  // namespace squall::net
