#pragma once

#include <string>
#include <vector>

#include "faults/precedent.h"
#include "history/log.h"
#include "history/setup.h"
#include "judge/result.h"

namespace squall::explore {

// One call of a task.
struct Step {
  plan::CallName name;
  history::Role role = history::Role::tool;
  bool write = false;
  bool effect = false;  // a declared one; where none is declared, any write to a tool
  bool fallback = false;
  bool credential = false;
  bool streamed = false;
  bool faulted = false;
  bool succeeded = true;
  std::string normalized_digest;  // of the request; it tells apart calls that share a template
  bool shows_outcome = false;     // these three are as in faults::Site
  bool read_back = false;
  bool reads_change = false;
};

// All that the planner knows of a trial.
struct Observation {
  judge::Status status = judge::Status::passed;
  plan::Verdict verdict = plan::Verdict::recovered;
  std::string reason;
  std::vector<Step> steps;          // of the treated task, or of a control that stands alone
  std::vector<int> fired;           // for each fault
  std::vector<std::string> causes;  // of a failure, the chief one first
  judge::Timings timings;
  Duration took{};
  bool lasting_damage = false;
  bool hung_in_a_call = false;  // the task ended with a call open, so it spent its time waiting
  bool hung_early = false;      // by `real_time_deadline`; with more time it might have ended

  bool failed() const { return status == judge::Status::open; }
  // It is inconclusive because a fault found nothing to act on.
  bool unfired() const;
};

Observation observe(const history::Setup& setup, const history::Events& events,
                    const judge::ExperimentResult& result);

// Adds what only the bodies of a control's replies show.
void add_reply_forms(Observation& control, const std::vector<faults::Exchange>& exchanges);

// A call that changes something for the user: not a model's, a token's or the queue's own.
bool is_real_write(const Step& step);

// The real writes that an upstream did or may have done, from the trial with this number on.
int real_writes(const history::Setup& setup, const history::Events& events, int from_trial);

}  // namespace squall::explore
