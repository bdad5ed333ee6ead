#pragma once

#include <vector>

#include "judge/learned_writes.h"
#include "judge/trial.h"

namespace squall::judge {

// How often one effect happened, repeats and rollbacks taken into account.
struct EffectCount {
  history::EffectSetup effect;
  const LearnedWrite* learned = nullptr;  // null for one that the file declares
  std::vector<const CallRecord*> attempts;
  std::vector<const CallRecord*> calls;  // one for each time that it was done and not undone
  int unknown = 0;
  int shared = 0;              // this task's share of the unattributed writes
  std::optional<int> in_file;  // set for a change to a file, which has no calls

  int done() const { return static_cast<int>(calls.size()) + shared + in_file.value_or(0); }
  bool was_done() const { return done() > 0; }
  bool too_often() const { return done() > effect.max; }
  bool missing() const { return done() + unknown < effect.min; }
  bool may_be_too_often() const { return done() + unknown > effect.max; }
  bool may_be_missing() const { return done() < effect.min; }
};

struct Effects {
  using Test = bool (EffectCount::*)() const;

  std::vector<EffectCount> counts;
  int fallbacks = 0;
  bool fallback_unknown = false;

  // The first count that passes the test, or null.
  const EffectCount* first(Test test) const { return first_of(counts, test); }
  const EffectCount* first_done() const { return first(&EffectCount::was_done); }
  bool any(Test test) const { return first(test) != nullptr; }
};

// The declared effects, and the fallback.
Effects effects_of(const history::Setup& setup, const TaskHistory& task,
                   const LearnedWrites& learned);

// Whether the first call removes what the second made.
bool undoes(const CallRecord& removal, const CallRecord& write);

// Those of the writes that were done and not undone, in order. `unknown` counts those that may be.
std::vector<const CallRecord*> standing(const std::vector<const CallRecord*>& writes,
                                        const TaskHistory& task, int& unknown,
                                        const LearnedWrites* learned = nullptr);

}  // namespace squall::judge
