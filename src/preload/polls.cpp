#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "preload/timed_wait.h"

// Sleeps, and waits for descriptors.
namespace squall::preload {
namespace {

// A signal must end the wait, so it is let in only during a slice, and never between two.
class HeldSignals {
 public:
  explicit HeldSignals(const sigset_t* asked_for) : asked_for_(asked_for) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual_);
  }
  ~HeldSignals() {
    const int error = errno;
    pthread_sigmask(SIG_SETMASK, &usual_, nullptr);
    errno = error;
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  const sigset_t* during_slice() const { return asked_for_ != nullptr ? asked_for_ : &usual_; }

 private:
  const sigset_t* asked_for_;
  sigset_t usual_{};
};

bool is_timed(const timespec* limit) {
  return shared != nullptr && is_valid(limit) && nanoseconds(*limit) > 0;
}

int poll_during(const TimedWait& wait, pollfd* wanted, nfds_t count, const sigset_t* mask) {
  const HeldSignals signals(mask);
  return wait.repeat(0, [&] {
    const auto slice = wait.slice();
    return ORIGINAL(ppoll)(wanted, count, &slice, signals.during_slice());
  });
}

int epoll_for(Nanoseconds length, int epoll, epoll_event* events, int most, const sigset_t* mask) {
  const auto take = [&] { return ORIGINAL(epoll_pwait)(epoll, events, most, 0, mask); };
  if (const int ready = take(); ready != 0) return ready;
  const TimedWait wait(length);
  // ppoll can sleep for less than a millisecond. Another thread may take the events first.
  return wait.repeat(0, [&] {
    pollfd readable{epoll, POLLIN, 0};
    const int result = poll_during(wait, &readable, 1, mask);
    return result > 0 ? take() : result;
  });
}

int select_during(const TimedWait& wait, int count, const std::array<fd_set*, 3>& sets,
                  const sigset_t* mask) {
  // A caller's set may be only as long as it needs.
  const auto size = static_cast<std::size_t>((count + NFDBITS - 1) / NFDBITS) * sizeof(fd_mask);
  std::array<fd_set, 3> asked_for{};
  for (std::size_t i = 0; i < sets.size(); ++i)
    if (sets[i] != nullptr) std::memcpy(&asked_for[i], sets[i], size);
  const HeldSignals signals(mask);
  return wait.repeat(0, [&] {
    for (std::size_t i = 0; i < sets.size(); ++i)
      if (sets[i] != nullptr) std::memcpy(sets[i], &asked_for[i], size);
    const auto slice = wait.slice();
    return ORIGINAL(pselect)(count, sets[0], sets[1], sets[2], &slice, signals.during_slice());
  });
}

bool fits_a_set(int count) { return count >= 0 && count <= FD_SETSIZE; }

}  // namespace

extern "C" int poll(pollfd* wanted, nfds_t count, int limit) {
  if (shared == nullptr || limit <= 0) return ORIGINAL(poll)(wanted, count, limit);
  return poll_during(TimedWait(limit * millisecond), wanted, count, nullptr);
}

extern "C" int ppoll(pollfd* wanted, nfds_t count, const timespec* limit, const sigset_t* mask) {
  if (!is_timed(limit)) return ORIGINAL(ppoll)(wanted, count, limit, mask);
  return poll_during(TimedWait(nanoseconds(*limit)), wanted, count, mask);
}

// What a program calls if it was built with _FORTIFY_SOURCE.
extern "C" int __poll_chk(pollfd* wanted, nfds_t count, int limit, std::size_t /*room*/) {
  return poll(wanted, count, limit);
}

extern "C" int epoll_pwait(int epoll, epoll_event* events, int most, int limit,
                           const sigset_t* mask) {
  if (shared == nullptr || limit <= 0)
    return ORIGINAL(epoll_pwait)(epoll, events, most, limit, mask);
  return epoll_for(limit * millisecond, epoll, events, most, mask);
}

extern "C" int epoll_wait(int epoll, epoll_event* events, int most, int limit) {
  return epoll_pwait(epoll, events, most, limit, nullptr);
}

extern "C" int pselect(int count, fd_set* reads, fd_set* writes, fd_set* errors,
                       const timespec* limit, const sigset_t* mask) {
  if (!is_timed(limit) || !fits_a_set(count))
    return ORIGINAL(pselect)(count, reads, writes, errors, limit, mask);
  return select_during(TimedWait(nanoseconds(*limit)), count, {reads, writes, errors}, mask);
}

extern "C" int select(int count, fd_set* reads, fd_set* writes, fd_set* errors, timeval* limit) {
  const auto length =
      limit != nullptr ? timespec{limit->tv_sec, limit->tv_usec * 1000} : timespec{};
  if (limit == nullptr || !is_timed(&length) || !fits_a_set(count))
    return ORIGINAL(select)(count, reads, writes, errors, limit);
  const TimedWait wait(nanoseconds(length));
  const int result = select_during(wait, count, {reads, writes, errors}, nullptr);
  const auto left = as_timespec(wait.left());
  *limit = {left.tv_sec, left.tv_nsec / 1000};
  return result;
}

extern "C" int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  if (!moves(clock) || !is_timed(time)) return ORIGINAL(clock_nanosleep)(clock, flags, time, left);
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const TimedWait wait(nanoseconds(*time) - (absolute ? agent_time(clock) : 0));
  const int earlier_error = errno;
  if (poll_during(wait, nullptr, 0, nullptr) == 0) return 0;
  errno = earlier_error;
  if (left != nullptr && !absolute) *left = as_timespec(wait.left());
  return EINTR;
}

extern "C" int nanosleep(const timespec* length, timespec* left) {
  const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, length, left);
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

extern "C" int usleep(useconds_t length) {
  const auto time = as_timespec(Nanoseconds{length} * 1000);
  return nanosleep(&time, nullptr);
}

extern "C" unsigned sleep(unsigned length) {
  timespec time{length, 0};
  return nanosleep(&time, &time) == 0 ? 0 : static_cast<unsigned>(time.tv_sec);
}

}  // namespace squall::preload
