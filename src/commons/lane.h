#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "commons/connection.h"

namespace squall::commons {

// Threads that share a queue, each with its own connection. Slow kinds of work get lanes of their
// own, so that they can hold up only each other.
class Lane {
 public:
  // It must not throw.
  using Job = std::function<void(Connection&)>;

  Lane(const std::string& location, int threads, std::size_t most_waiting);
  // Finishes the jobs that have begun, and drops the rest.
  ~Lane();

  // False if too many are waiting.
  bool offer(Job job);

 private:
  void work(const std::string& location);

  std::size_t most_waiting_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace squall::commons
