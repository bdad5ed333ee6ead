// Waits for 599 s in all, in the ways that C++ and Rust programs do, and then gives up.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <semaphore>

int main() {
  using namespace std::chrono_literals;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable condition;
  const auto never = [] { return false; };
  condition.wait_for(lock, 200s, never);
  condition.wait_until(lock, std::chrono::system_clock::now() + 200s, never);
  std::binary_semaphore taken(0);
  std::puts(taken.try_acquire_for(199s) ? "taken" : "gave up");
  return 1;
}
