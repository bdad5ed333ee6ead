#pragma once

#include <functional>
#include <thread>

#include "net/loop.h"

namespace squall::gateway {

// A loop on a thread of its own. Work that was posted is done before the thread ends.
class LoopThread {
 public:
  explicit LoopThread(const char* name);
  ~LoopThread();

  net::Loop& loop() { return loop_; }
  void post(std::function<void()> work) { loop_.post(std::move(work)); }
  // Returns once the work is done.
  void call(const std::function<void()>& work);

 private:
  net::Loop loop_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace squall::gateway
