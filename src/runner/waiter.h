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
  // Runs a step that must not be cut short by accident. A first Ctrl-C takes effect when the step
  // is done, and only a second one ends it.
  void finish(const std::function<void()>& step);

 private:
  net::Loop loop_;
  Fd signals_;
  bool interrupted_ = false;
  int interruptions_ = 0;
  bool finishing_ = false;
  net::Readable watch_;
};

}  // namespace squall::runner
