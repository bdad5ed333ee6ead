#pragma once

#include <optional>
#include <vector>

#include "judge/ruling.h"

namespace squall::judge {

// How the live tasks that met no fault are faring. Some real tasks always fail, so the group
// counts as failing only when many do.
class ControlGroup {
 public:
  // In the order in which the tasks ended. Any verdict but `recovered` is a failure.
  void add(plan::Verdict verdict) { verdicts_.push_back(verdict); }

  // What is wrong, if it is beyond what chance would explain. This aborts an experiment.
  std::optional<Reason> surely_failing() const;
  // The same, or that most of them failed, however few they are. This keeps a run from passing.
  std::optional<Reason> failing() const;

 private:
  std::vector<plan::Verdict> verdicts_;
};

}  // namespace squall::judge
