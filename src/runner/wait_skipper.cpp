#include "runner/wait_skipper.h"

#include <algorithm>
#include <thread>

#include "base/environment.h"
#include "base/error.h"

namespace squall::runner {
namespace {

// A shorter wait is over about as soon as it could be skipped.
constexpr Duration shortest_skip = 2ms;
constexpr Duration between_attempts = 10ms;
constexpr Duration hurry = 5ms;
constexpr std::uint16_t dns_port = 53;

// The load's rate, and the start of a service that was killed, are in real time.
bool needs_real_time(const plan::Plan& plan, const plan::Experiment& experiment) {
  return experiment.load || std::ranges::any_of(experiment.faults, [&](const plan::Fault& fault) {
           const auto* target = plan.dependency(fault.target.dependency);
           return fault.is_outage(plan::Outage::Mode::kill) &&
                  (target == nullptr || !target->is_local());
         });
}

// Puts `item` first in a variable that holds a list.
void prepend(process::Spec& spec, const std::string& name, const std::string& item) {
  auto rest = environment_variable(name.c_str());
  for (const auto& [given, value] : spec.env)
    if (given == name) rest = value;
  spec.env.emplace_back(name, rest.empty() ? item : item + ":" + rest);
}

}  // namespace

WaitSkipper::WaitSkipper(const plan::Plan& plan, Waiter& waiter, AgentProxy& proxy)
    : plan_(plan), waiter_(waiter), proxy_(proxy) {
  try {
    if (!plan.agent->real_time) clock_.emplace();
  } catch (const RunError&) {
    return;  // the run only takes longer
  }
}

void WaitSkipper::begin_trial(Trial trial) {
  const bool skips = clock_ && !needs_real_time(plan_, trial.experiment);
  proxy_.stdio_servers().preload = skips ? clock_->library() : "";
  if (!skips) return;
  clock_->reset();
  agent_dialled_squall_ = false;
  trial_.emplace(std::move(trial));
}

void WaitSkipper::apply_to(process::Spec& spec) const {
  if (!trial_) return;
  prepend(spec, "LD_PRELOAD", clock_->library());
  // A program that is built with ASan would refuse to start behind another library.
  prepend(spec, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

// A connection that has closed again shows that the agent uses a server which squall does not see.
void WaitSkipper::note_dials() {
  auto& ports = proxy_.ports();
  auto* interception = ports.interception();
  bool unseen = interception != nullptr && interception->forward_proxy.used_other_host();
  for (const auto port : clock_->take_dialled_ports()) {
    const bool captured = proxy_.capture() != nullptr &&
                          std::ranges::any_of(plan_.dependencies, [&](const auto& dependency) {
                            return dependency.upstream.address.port == port;
                          });
    if (captured || ports.is_own({"127.0.0.1", port}) ||
        std::ranges::any_of(ports.served(),
                            [&](const auto& served) { return served.second.port == port; }))
      agent_dialled_squall_ = true;
    else if (port != dns_port && !connections_.listening_ports().contains(port))
      unseen = true;
  }
  if (unseen) trial_->tracker.heard_unseen_server();
}

bool WaitSkipper::may_skip() {
  note_dials();
  // The command of a service or a worker may only have told another program to start it.
  const bool is_the_agent =
      agent_dialled_squall_ || trial_->experiment.task.shape() == plan::Shape::process;
  return is_the_agent && trial_->tracker.may_skip() &&
         !proxy_.ports().proxy().awaits_any_upstream();
}

bool WaitSkipper::is_quiet(const std::set<pid_t>& processes) {
  using State = process::Connections::State;
  const auto state = connections_.state_of(processes);
  if (state == State::lead_outside) {
    trial_->tracker.heard_unseen_server();
    next_attempt_ = monotonic_now() + 10 * between_attempts;
  }
  return state == State::at_rest && !waiter_.loop().has_work() && may_skip();
}

bool WaitSkipper::skip(Duration due) {
  if (clock_->is_waking()) return false;
  const auto idle =
      clock_->idle_for(trial_->keepers(), std::bind_front(&WaitSkipper::is_quiet, this));
  if (!idle) return false;
  const auto until = std::min(due, waiter_.loop().next_timer().value_or(due));
  const auto length = std::min(*idle, until - monotonic_now());
  if (length < shortest_skip) return false;
  skip_time(length);
  skipped_ += length;
  trial_->tracker.skipped(length);
  trial_->catch_up();
  clock_->advance(length);
  return true;
}

void WaitSkipper::turn(Duration max_wait, Duration max_skip) {
  const auto due = monotonic_now() + max_skip;
  if (!trial_ || max_skip < shortest_skip || !may_skip()) return waiter_.turn(max_wait);
  if (monotonic_now() >= next_attempt_) {
    const bool skipped = skip(due);
    const auto now = monotonic_now();
    if (skipped) hurry_until_ = now + hurry;
    if (skipped) return waiter_.turn(0us);
    if (now >= hurry_until_) next_attempt_ = std::max(next_attempt_, now + between_attempts);
  }
  if (monotonic_now() >= hurry_until_)
    return waiter_.turn(std::min(max_wait, next_attempt_ - monotonic_now()));
  // The loop cannot wait for less than a millisecond.
  if (!waiter_.loop().has_work()) std::this_thread::sleep_for(40us);
  waiter_.turn(0us);
}

}  // namespace squall::runner
