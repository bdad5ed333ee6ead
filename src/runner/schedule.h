#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "history/event.h"
#include "plan/plan.h"

// The order of an experiment's trials, for `run`, `explore` and the gateway's canaries alike.
namespace squall::runner {

// The mutations that a `corrupt` fault takes turns with. Any other experiment has one empty
// variant.
using Variants = std::vector<std::optional<plan::Mutation>>;
// `replies` are those that a control got, which show what can be corrupted in a reply.
Variants variants_of(const plan::Experiment& experiment,
                     const std::vector<std::string>& replies = {});

struct ScheduledTrial {
  history::TrialStart::Purpose purpose = history::TrialStart::Purpose::control;
  std::optional<plan::Mutation> mutation;
  std::size_t ordinal = 0;  // of a treatment, from 1

  bool is_treatment() const { return purpose == history::TrialStart::Purpose::treatment; }
};

// Controls come before any treatment that is still waiting, so that each shows the state which the
// treatments so far have left.
class Schedule {
 public:
  // Does nothing if a control with that purpose is already waiting.
  void add_control(history::TrialStart::Purpose purpose);
  void add_treatments(const Variants& variants, std::size_t count);
  void cancel_treatments() { treatments_.clear(); }
  void cancel_controls() { controls_.clear(); }

  bool has_controls() const { return !controls_.empty(); }
  bool has_treatments() const { return !treatments_.empty(); }
  std::optional<ScheduledTrial> next() const;
  void pop() { (has_controls() ? controls_ : treatments_).pop_front(); }

 private:
  std::deque<ScheduledTrial> controls_;
  std::deque<ScheduledTrial> treatments_;
};

}  // namespace squall::runner
