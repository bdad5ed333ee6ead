#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "preload/clock.h"

// Tells squall of what keeps real time whatever the agent's clock says: the kernel's timers, and
// the servers to which the agent connects.
namespace squall::preload {
namespace {

void note_timer(std::int32_t entry) {
  if (shared == nullptr) return;
  for (const auto& place : shared->kernel_timers)
    if (place == entry) return;
  for (auto& place : shared->kernel_timers)
    if (std::int32_t free = 0; place.compare_exchange_strong(free, entry)) return;
  shared->too_many_timers = true;
}

void note_alarm(bool is_set) {
  if (is_set || shared == nullptr) return note_timer(-getpid());
  const std::int32_t own = -getpid();
  for (auto& place : shared->kernel_timers)
    if (place == own) place = 0;
}

// Notes a timer that is being started, and moves an absolute time back to the real clock.
itimerspec for_the_kernel(itimerspec timer, bool absolute) {
  const auto due = nanoseconds(timer.it_value);
  if (shared == nullptr || due == 0) return timer;
  note_timer(getpid());
  if (absolute) timer.it_value = as_timespec(std::max<Nanoseconds>(due - shared->skipped, 1));
  return timer;
}

}  // namespace

extern "C" unsigned alarm(unsigned seconds) noexcept {
  note_alarm(seconds != 0);
  return ORIGINAL(alarm)(seconds);
}

extern "C" int setitimer(__itimer_which_t which, const itimerval* timer, itimerval* old) noexcept {
  if (which == ITIMER_REAL) note_alarm(timer != nullptr && timerisset(&timer->it_value));
  return ORIGINAL(setitimer)(which, timer, old);
}

extern "C" int timer_settime(timer_t id, int flags, const itimerspec* timer,
                             itimerspec* old) noexcept {
  const auto real = for_the_kernel(*timer, (flags & TIMER_ABSTIME) != 0);
  return ORIGINAL(timer_settime)(id, flags, &real, old);
}

extern "C" int timerfd_settime(int fd, int flags, const itimerspec* timer,
                               itimerspec* old) noexcept {
  const auto real = for_the_kernel(*timer, (flags & TFD_TIMER_ABSTIME) != 0);
  return ORIGINAL(timerfd_settime)(fd, flags, &real, old);
}

extern "C" int setsockopt(int fd, int level, int option, const void* value,
                          socklen_t size) noexcept {
  const int result = ORIGINAL(setsockopt)(fd, level, option, value, size);
  if (result == 0 && level == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO) &&
      timerisset(static_cast<const timeval*>(value)))
    note_timer(getpid());
  return result;
}

extern "C" int connect(int fd, const sockaddr* to, socklen_t size) {
  if (shared != nullptr && to != nullptr && size >= sizeof(sockaddr_in) &&
      (to->sa_family == AF_INET || to->sa_family == AF_INET6)) {
    sockaddr_in address{};  // both families have the port in the same place
    std::memcpy(&address, to, sizeof address);
    if (auto& ring = shared->dialled_ports; address.sin_port != 0)
      ring[shared->dials++ % ring.size()] = ntohs(address.sin_port);
  }
  return ORIGINAL(connect)(fd, to, size);
}

}  // namespace squall::preload
