#include "net/loop.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace squall::net {

Loop::Loop()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)),
      buffer_(limits::read_bytes) {
  epoll_event event{.events = EPOLLIN, .data = {.ptr = this}};
  if (!epoll_ || !wake_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_.get(), &event) != 0)
    throw RunError("cannot wait for sockets: " + system_reason());
}

Loop::~Loop() { destroy_disposed(); }

bool Loop::add(int fd, Watcher& watcher, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.ptr = &watcher}};
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

// Closing is not enough: a child that is being started shares the descriptor for a moment.
void Loop::remove(int fd, Watcher& watcher) {
  if (fd >= 0) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  for (auto& event : unhandled_)
    if (event.data.ptr == &watcher) event.data.ptr = nullptr;
  std::ranges::replace(again_, &watcher, nullptr);
}

void Loop::post(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(work));
  if (posted_.size() == 1) eventfd_write(wake_.get(), 1);
}

void Loop::turn(Duration max_wait) {
  if (!timers_.empty()) max_wait = std::min(max_wait, timers_.begin()->first - monotonic_now());
  if (!again_.empty() || max_wait < 0us) max_wait = 0us;
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(max_wait).count();
  const int count = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                               static_cast<int>(std::min<std::int64_t>(milliseconds, 60'000)));
  now_ = monotonic_now();
  unhandled_ = std::span(events_).first(static_cast<std::size_t>(std::max(count, 0)));
  while (!unhandled_.empty()) {
    const auto event = unhandled_.front();
    unhandled_ = unhandled_.subspan(1);
    if (event.data.ptr == this)
      run_posted();
    else if (event.data.ptr != nullptr)
      static_cast<Watcher*>(event.data.ptr)->on_events(event.events);
  }
  run_timers();
  const auto waiting = std::ssize(again_);
  for (std::ptrdiff_t i = 0; i < waiting; ++i)
    if (auto* watcher = std::exchange(*(again_.begin() + i), nullptr)) watcher->on_events(0);
  again_.erase(again_.begin(), again_.begin() + waiting);
  destroy_disposed();
}

bool Loop::has_work() const {
  pollfd events{epoll_.get(), POLLIN, 0};
  return !again_.empty() || poll(&events, 1, 0) != 0;
}

std::optional<Duration> Loop::next_timer() const {
  const auto first =
      std::ranges::find_if(timers_, [](const auto& entry) { return entry.second->punctual; });
  return first == timers_.end() ? std::nullopt : std::optional(first->first);
}

void Loop::run_posted() {
  std::vector<std::function<void()>> work;
  {
    const std::lock_guard lock(mutex_);
    eventfd_t ignored = 0;
    eventfd_read(wake_.get(), &ignored);
    work.swap(posted_);
  }
  for (const auto& piece : work) piece();
}

void Loop::run_timers() {
  while (!timers_.empty() && timers_.begin()->first <= now_) {
    auto* timer = timers_.begin()->second;
    timer->cancel();
    timer->work_();
  }
}

void Loop::destroy_disposed() {
  while (!disposed_.empty()) std::exchange(disposed_, {}).clear();
}

void Timer::at(Duration time) {
  cancel();
  place_ = loop_.timers_.emplace(time, this);
}

void Timer::cancel() {
  if (place_) loop_.timers_.erase(*std::exchange(place_, std::nullopt));
}

Readable::Readable(Loop& loop, int fd, std::function<void()> work)
    : loop_(loop), fd_(fd), work_(std::move(work)) {
  if (fd_ >= 0 && !loop_.add(fd_, *this, EPOLLIN))
    throw RunError("cannot watch a descriptor: " + system_reason());
}

void Readable::stop() { loop_.remove(std::exchange(fd_, -1), *this); }

}  // namespace squall::net
