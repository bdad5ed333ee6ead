#pragma once

#include <functional>

#include "net/loop.h"

namespace squall::runner {

// Lets the runner be written as sequential steps: the event loop runs while a step waits.
class Waiter {
 public:
  Waiter();
  ~Waiter();

  net::Loop& loop() { return loop_; }
  // One turn of the loop. Throws Interrupted, once, after Ctrl-C, SIGTERM or SIGHUP.
  void turn(Duration max_wait);
  // Returns whether the condition came true in time. It is also tested every few milliseconds.
  bool until(const std::function<bool()>& condition, Duration max_wait);

 private:
  net::Loop loop_;
  Fd signals_;
  bool interrupted_ = false;
  net::Readable watch_;
};

}  // namespace squall::runner
