#pragma once

#include <functional>

#include "proxy/loop.h"

namespace squall::lab {

// Lets the lab be written as plain steps: the proxy runs while a step waits.
class Waiter {
 public:
  Waiter();
  ~Waiter();

  proxy::Loop& loop() { return loop_; }
  // One turn of the loop. Throws Interrupted, once, after Ctrl-C, SIGTERM or SIGHUP.
  void turn(Duration patience);
  // Returns whether the condition came true in time. It is also tested every few milliseconds.
  bool until(const std::function<bool()>& condition, Duration patience);

 private:
  proxy::Loop loop_;
  Fd signals_;
  bool interrupted_ = false;
  proxy::Readable watch_;
};

}  // namespace squall::lab
