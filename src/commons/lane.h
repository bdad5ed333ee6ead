#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "commons/connection.h"

namespace squall::commons {

// A thread pool in which each thread has its own database connection. Each slow kind of request
// gets its own lane, so that it cannot delay the other kinds.
class Lane {
 public:
  // A job must not throw.
  using Job = std::function<void(Connection&)>;

  // Destroying it finishes the jobs that have begun, and drops the rest.
  Lane(const std::string& location, int threads, std::size_t most_waiting);

  // False if too many are waiting.
  bool offer(Job job);

 private:
  void work(const std::stop_token& stop, const std::string& location);

  std::size_t most_waiting_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> waiting_;
  std::vector<std::jthread> threads_;
};

}  // namespace squall::commons
