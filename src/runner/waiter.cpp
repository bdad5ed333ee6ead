#include "runner/waiter.h"

#include <sys/signalfd.h>

#include <csignal>

#include "base/error.h"

namespace squall::runner {
namespace {

sigset_t interruptions() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  struct sigaction hangup{};
  // Under nohup, a hang-up stays ignored.
  if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    sigaddset(&set, SIGHUP);
  return set;
}

Fd catch_interruptions() {
  const auto set = interruptions();
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Fd(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
}

}  // namespace

Waiter::Waiter()
    : signals_(catch_interruptions()), watch_(loop_, signals_.get(), [this] {
        signalfd_siginfo ignored{};
        if (read(signals_.get(), &ignored, sizeof ignored) <= 0) return;
        interrupted_ = true;
        ++interruptions_;
      }) {}

Waiter::~Waiter() {
  signalfd_siginfo ignored{};
  while (read(signals_.get(), &ignored, sizeof ignored) > 0) {
  }
  const auto set = interruptions();
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

void Waiter::turn(Duration max_wait) {
  loop_.turn(max_wait);
  if (finishing_ && interruptions_ <= 1) return;
  if (std::exchange(interrupted_, false)) throw Interrupted();
}

void Waiter::finish(const std::function<void()>& step) {
  finishing_ = true;
  step();
  finishing_ = false;
  if (std::exchange(interrupted_, false)) throw Interrupted();
}

bool Waiter::until(const std::function<bool()>& condition, Duration max_wait) {
  const auto end = monotonic_now() + max_wait;
  while (!condition()) {
    if (monotonic_now() >= end) return false;
    turn(5ms);
  }
  return true;
}

}  // namespace squall::runner
