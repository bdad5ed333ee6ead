#include "commons/lane.h"

#include "base/limits.h"

namespace squall::commons {

Lane::Lane(const std::string& location, int threads, std::size_t most_waiting)
    : most_waiting_(most_waiting) {
  threads_.reserve(threads);
  for (int i = 0; i < threads; ++i)
    threads_.emplace_back([this, location](const std::stop_token& stop) { work(stop, location); });
}

bool Lane::offer(Job job) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= most_waiting_) return false;
  waiting_.push_back(std::move(job));
  changed_.notify_one();
  return true;
}

void Lane::work(const std::stop_token& stop, const std::string& location) {
  Connection connection(location, limits::ledger_wait);
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return !waiting_.empty(); });
    if (stop.stop_requested()) return;
    const auto job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    job(connection);
  }
}

}  // namespace squall::commons
