#pragma once

#include <functional>
#include <optional>

#include "process/agent_clock.h"
#include "process/connections.h"
#include "runner/agent_proxy.h"
#include "runner/waiter.h"

namespace squall::runner {

// Moves the agent's clock, and squall's own, past the times when nothing can happen.
class WaitSkipper {
 public:
  WaitSkipper(const plan::Plan& plan, Waiter& waiter, AgentProxy& proxy);

  struct Trial {
    const plan::Experiment& experiment;
    tasks::Tracker& tracker;
    std::function<std::vector<pid_t>()> keepers;
    // Called when squall's clock has moved, and before the agent's does.
    std::function<void()> catch_up;
  };
  // Sets the agent's clock right again. The trial must last until end_trial().
  void begin_trial(Trial trial);
  void end_trial() { trial_.reset(); }
  // Has the agent's process read that clock.
  void apply_to(process::Spec& spec) const;

  // As Waiter::turn(), but first skips what it can of the next `max_skip`.
  void turn(Duration max_wait, Duration max_skip);
  // As AgentClock's, whose library sees that too.
  std::optional<bool> take_uncaught_exception() {
    return trial_ ? clock_->take_uncaught_exception() : std::nullopt;
  }
  // In all trials so far.
  Duration skipped() const { return skipped_; }

 private:
  bool may_skip();
  void note_dials();
  bool is_quiet(const std::set<pid_t>& processes);
  bool skip(Duration due);

  const plan::Plan& plan_;
  Waiter& waiter_;
  AgentProxy& proxy_;
  std::optional<process::AgentClock> clock_;
  process::Connections connections_;
  std::optional<Trial> trial_;
  bool agent_dialled_squall_ = false;
  Duration skipped_{};
  Duration hurry_until_{};  // another skip is likely before then
  Duration next_attempt_{};
};

}  // namespace squall::runner
