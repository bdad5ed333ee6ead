#include "explore/shrink.h"

#include <algorithm>

namespace squall::explore {
namespace {

constexpr int most_bisections = 5;

class Shrinker {
 public:
  Shrinker(Faults faults, Observation seen, const Attempt& attempt)
      : faults_(std::move(faults)), seen_(std::move(seen)), attempt_(attempt) {}

  Faults run() {
    if (faults_.size() == 2 && !accept({faults_[1]})) accept({faults_[0]});
    for (std::size_t i = 0; i < faults_.size(); ++i) {
      shorten_count(i);
      shorten_delay(i);
    }
    return faults_;
  }

 private:
  bool accept(Faults smaller) {
    auto seen = attempt_(smaller);
    if (!seen.failed() || seen.causes.front() != seen_.causes.front()) return false;
    faults_ = std::move(smaller);
    seen_ = std::move(seen);
    return true;
  }

  // Only an unlimited fault shows an endless loop, and a credential expires just once.
  bool has_a_count(const plan::Fault& fault, int fired) const {
    return !fault.targets_task() && fault.kind() != plan::FaultKind::credential && fired > 0 &&
           (fired == 1 ||
            (seen_.verdict != plan::Verdict::hung && !seen_.causes.front().starts_with("retry-")));
  }

  void shorten_count(std::size_t index) {
    // The number of times that it fired is known to be enough, with no further trial.
    int enough = seen_.fired.at(index);
    if (!has_a_count(faults_[index], enough)) return;
    faults_[index].count = enough;
    for (int too_few = 0, step = 0; too_few + 1 < enough && step < most_bisections; ++step) {
      // Most failures need either one failed call or all of them.
      const int count = step == 0 ? 1 : step == 1 ? enough - 1 : (too_few + enough) / 2;
      auto smaller = faults_;
      smaller[index].count = count;
      (accept(std::move(smaller)) ? enough : too_few) = count;
    }
  }

  // One and a half times the timeout that it triggers, so that it triggers it every time.
  void shorten_delay(std::size_t index) {
    auto smaller = faults_;
    auto* latency = std::get_if<plan::Latency>(&smaller[index].how);
    const auto met = std::ranges::find_if(
        seen_.timings.calls, [](const auto& call) { return call.timeout.has_value(); });
    if (latency == nullptr || met == seen_.timings.calls.end()) return;
    const Duration enough = std::chrono::ceil<std::chrono::duration<std::int64_t, std::centi>>(
        std::max(scaled(*met->timeout, 1.5), *met->timeout + 100ms));
    if (enough > scaled(latency->delay, 0.75)) return;
    latency->delay = enough;
    accept(std::move(smaller));
  }

  Faults faults_;
  Observation seen_;
  const Attempt& attempt_;
};

}  // namespace

Faults shrink(Faults faults, Observation seen, const Attempt& attempt) {
  return Shrinker(std::move(faults), std::move(seen), attempt).run();
}

}  // namespace squall::explore
