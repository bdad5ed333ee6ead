#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "judge/judge.h"
#include "judge/verdict.h"

namespace squall::judge {

struct Judged {
  const TaskFacts* c = nullptr;
  Ruling ruling;
  std::vector<Finding> findings;
  bool judgeable = false;
};

// The whole experiment's facts: every case, and what its controls showed. It points into the
// events.
class ExperimentIndex {
 public:
  ExperimentIndex(const history::Setup& setup, const history::Events& events);

  const Experiment& experiment() const { return experiment_; }
  const std::optional<Ruling>& control_failure() const { return control_failure_; }
  std::vector<Judged> judge_all() const;
  NextStep wanted() const;

 private:
  void learn_controls(const Trial& trial);
  void hear_controls(std::size_t index);
  void hear_live_controls();
  std::optional<Ruling> second_control_failure(const TaskFacts& treated) const;
  Judged judge_treated(const TaskFacts& c, const std::optional<Ruling>& no_baseline) const;
  void judge_trial(std::size_t index, std::vector<Judged>& all) const;

  const history::Setup& setup_;
  Experiment experiment_;
  Baseline baseline_;
  std::deque<std::deque<TaskFacts>> trials_;
  std::vector<const TaskFacts*> controls_;
  std::optional<Ruling> control_failure_;
  std::optional<Ruling> live_control_failure_;
  std::optional<Ruling> recheck_failure_;
  std::set<std::size_t> excused_trials_;
  bool rechecked_ = false;
};

}  // namespace squall::judge
