#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "preload/timed_wait.h"

// Waits for another thread. Most name the time at which they give up, by the agent's clock.
namespace squall::preload {
namespace {

// For a function that returns its error, and may simply be called again.
template <class Lock>
int lock_until(clockid_t clock, const timespec* time, Lock lock) {
  if (!moves(clock) || !is_valid(time)) return lock(time);
  const TimedWait wait(clock, *time);
  return wait.repeat(ETIMEDOUT, [&] {
    const auto end = wait.slice_end(clock);
    return lock(&end);
  });
}

// The same, for one that sets errno.
template <class Lock>
int lock_with_errno(clockid_t clock, const timespec* time, Lock lock) {
  const int error =
      lock_until(clock, time, [&](const timespec* end) { return lock(end) == 0 ? 0 : errno; });
  return error == 0 ? 0 : -1;
}

using Arguments = std::array<long, 6>;

long call_kernel(long number, const Arguments& with) {
  return ORIGINAL(syscall)(number, with[0], with[1], with[2], with[3], with[4], with[5]);
}

template <class Pointer>
Pointer pointer_in(long argument) {
  return reinterpret_cast<Pointer>(argument);  // NOLINT(performance-no-int-to-ptr)
}

long futex(Arguments with) {
  const long command = with[1] & FUTEX_CMD_MASK;
  const auto* time = pointer_in<const timespec*>(with[3]);
  if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || !is_valid(time))
    return call_kernel(SYS_futex, with);
  const clockid_t clock = (with[1] & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const bool absolute = command == FUTEX_WAIT_BITSET;
  const TimedWait wait(nanoseconds(*time) - (absolute ? agent_time(clock) : 0));
  const int error = wait.repeat(ETIMEDOUT, [&] {
    const auto slice = absolute ? wait.slice_end(clock) : wait.slice();
    with[3] = reinterpret_cast<long>(&slice);
    return call_kernel(SYS_futex, with) == 0 ? 0 : errno;
  });
  return error == 0 ? 0 : -1;
}

}  // namespace

// A signal that came between two slices would be lost. So each slice ends as a spurious wake-up,
// which POSIX allows, and after which the caller tests its condition and waits again.
extern "C" int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      clockid_t clock, const timespec* time) {
  auto* const wait_until = ORIGINAL(pthread_cond_clockwait);
  if (!moves(clock) || !is_valid(time)) return wait_until(condition, mutex, clock, time);
  const TimedWait wait(clock, *time);
  const auto end = wait.slice_end(clock);
  const int error = wait_until(condition, mutex, clock, &end);
  return error == ETIMEDOUT && wait.left() > 0 ? 0 : error;
}

// A condition does not tell which clock it was made for, but the two are decades apart.
extern "C" int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      const timespec* time) {
  // musl has only this function.
  if (ORIGINAL(pthread_cond_clockwait) == nullptr)
    return ORIGINAL(pthread_cond_timedwait)(condition, mutex, time);
  const bool is_date = nanoseconds(*time) > real_time(CLOCK_REALTIME) / 2;
  return pthread_cond_clockwait(condition, mutex, is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC, time);
}

extern "C" int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return lock_with_errno(clock, time, [&](const timespec* end) {
    return ORIGINAL(sem_clockwait)(semaphore, clock, end);
  });
}

extern "C" int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return lock_with_errno(CLOCK_REALTIME, time, [&](const timespec* end) {
    return ORIGINAL(sem_timedwait)(semaphore, end);
  });
}

extern "C" int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                       const timespec* time) noexcept {
  return lock_until(clock, time, [&](const timespec* end) {
    return ORIGINAL(pthread_mutex_clocklock)(mutex, clock, end);
  });
}

extern "C" int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
  return lock_until(CLOCK_REALTIME, time, [&](const timespec* end) {
    return ORIGINAL(pthread_mutex_timedlock)(mutex, end);
  });
}

extern "C" int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* time) {
  return lock_until(CLOCK_REALTIME, time, [&](const timespec* end) {
    return ORIGINAL(pthread_timedjoin_np)(thread, result, end);
  });
}

// Rust, Abseil and C++'s own atomics wait through this.
extern "C" long syscall(long number, ...) noexcept {
  Arguments with{};
  std::va_list list;
  va_start(list, number);
  for (auto& argument : with) argument = va_arg(list, long);
  va_end(list);
  if (shared != nullptr && number == SYS_futex) return futex(with);
  if (shared != nullptr && number == SYS_clock_gettime)
    return clock_gettime(static_cast<clockid_t>(with[0]), pointer_in<timespec*>(with[1]));
  return call_kernel(number, with);
}

}  // namespace squall::preload
