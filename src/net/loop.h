#pragma once

#include <sys/epoll.h>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/fd.h"
#include "base/time.h"

namespace squall::net {

class Timer;

// An epoll loop for one thread. It handles descriptors, timers and work from other threads.
class Loop {
 public:
  struct Watcher {
    virtual ~Watcher() = default;
    virtual void on_events(std::uint32_t events) = 0;
  };

  Loop();
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  // Waits at most `max_wait` for events, then handles all that are ready.
  void turn(Duration max_wait);
  // The time at which the current turn began.
  Duration now() const { return now_; }

  // Whether a turn would find something to do at once.
  bool has_work() const;
  // When the first timer is due, of those that are punctual.
  std::optional<Duration> next_timer() const;

  bool add(int fd, Watcher& watcher, std::uint32_t events);
  void remove(int fd, Watcher& watcher);
  // Calls the watcher with no events, soon, and never from within this call.
  void again(Watcher& watcher) { again_.push_back(&watcher); }
  // Destroys the object once nothing on the stack can be using it.
  void dispose(std::shared_ptr<void> object) { disposed_.push_back(std::move(object)); }
  // The only method that other threads may call.
  void post(std::function<void()> work);

  // Every read goes here, so an idle connection holds no buffer.
  std::span<char> buffer() { return buffer_; }

 private:
  friend class Timer;
  using Timers = std::multimap<Duration, Timer*>;
  void run_posted();
  void run_timers();
  void destroy_disposed();

  Fd epoll_;
  Fd wake_;
  Duration now_ = monotonic_now();
  std::array<epoll_event, 256> events_{};
  std::span<epoll_event> unhandled_;
  std::vector<Watcher*> again_;
  Timers timers_;
  std::vector<char> buffer_;
  std::mutex mutex_;
  std::vector<std::function<void()>> posted_;
  std::vector<std::shared_ptr<void>> disposed_;
};

class Timer {
 public:
  Timer(Loop& loop, std::function<void()> work) : loop_(loop), work_(std::move(work)) {}
  ~Timer() { cancel(); }
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void at(Duration time);
  void after(Duration wait) { at(monotonic_now() + wait); }
  void cancel();

  bool punctual = true;  // otherwise a clock that skips may leave it any time late

 private:
  friend class Loop;
  Loop& loop_;
  std::function<void()> work_;
  std::optional<Loop::Timers::iterator> place_;
};

// Calls back for as long as a descriptor, which it does not own, is readable.
class Readable final : Loop::Watcher {
 public:
  Readable(Loop& loop, int fd, std::function<void()> work);
  ~Readable() override { stop(); }
  void stop();

 private:
  void on_events(std::uint32_t /*events*/) override { work_(); }

  Loop& loop_;
  int fd_;
  std::function<void()> work_;
};

}  // namespace squall::net
